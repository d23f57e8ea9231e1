// Package gitlab reads a GitLab group and its subgroups: projects, branches, files, merge requests, pipelines and
// webhooks. It alone imports the GitLab SDK; of our own packages it imports only scm and forgehttp.
package gitlab
