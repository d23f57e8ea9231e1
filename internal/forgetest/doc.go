// Package forgetest is a stand-in for a forge: one mutable model of repositories, served in the dialect of GitLab,
// GitHub, Gitea or either Bitbucket, with faults on demand. A dialect follows its forge's documentation and payloads,
// quirks included, and not our client. Of our own packages it imports only scm.
//
// Misuse of the model, such as editing a pull request that was never opened, panics.
package forgetest
