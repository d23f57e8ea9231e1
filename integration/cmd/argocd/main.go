// Command argocd holds the Argo CD servers that the tests run, in one binary so that it is linked once.
// The first argument names the server; the rest are its own.
package main

import (
	"fmt"
	"os"

	appcontroller "github.com/argoproj/argo-cd/v2/cmd/argocd-application-controller/commands"
	applicationset "github.com/argoproj/argo-cd/v2/cmd/argocd-applicationset-controller/commands"
	cmpserver "github.com/argoproj/argo-cd/v2/cmd/argocd-cmp-server/commands"
	reposerver "github.com/argoproj/argo-cd/v2/cmd/argocd-repo-server/commands"
	"github.com/spf13/cobra"
)

var servers = map[string]func() *cobra.Command{
	"application-controller":    appcontroller.NewCommand,
	"applicationset-controller": applicationset.NewCommand,
	"cmp-server":                cmpserver.NewCommand,
	"repo-server":               reposerver.NewCommand,
}

func main() {
	if len(os.Args) < 2 || servers[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: argocd application-controller|applicationset-controller|cmp-server|repo-server [FLAGS]")
		os.Exit(2)
	}
	command := servers[os.Args[1]]()
	command.SetArgs(os.Args[2:])
	if command.Execute() != nil {
		os.Exit(1)
	}
}
