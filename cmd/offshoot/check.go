package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/offshoot/offshoot/internal/check"
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check --config FILE",
		Short: "Validate the configuration, and try each credential and permission",
		Long: `Validate the configuration, then try its secrets, sources, registries, state and Argo CD, and say how to fix what
fails. It changes nothing, and is safe beside a running service. Warnings leave the exit code at 0.`,
		Example: `  offshoot check --config config.yaml
  offshoot check --config config.yaml --offline
  kubectl -n offshoot exec deploy/offshoot -- /offshoot check --config /etc/offshoot/config/config.yaml`,
		Args: cobra.NoArgs,
	}
	load := configFlag(cmd)
	offline := cmd.Flags().Bool("offline", false, "make no call, and only warn of a missing secret or file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := load()
		if err != nil {
			return err
		}
		failures := 0
		report := func(f check.Finding) {
			// A probe that was interrupted has found nothing.
			if cmd.Context().Err() != nil {
				return
			}
			if f.Level == check.Failure {
				failures++
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%-4s  %s: %s\n", f.Level, f.Subject, f.Text)
			if f.Advice != "" {
				fmt.Fprintf(cmd.OutOrStdout(), "      %s\n", f.Advice)
			}
		}
		report(check.Finding{Subject: "configuration", Text: "it is valid"})
		check.Run(cmd.Context(), cfg, check.Options{Offline: *offline}, report)
		if failures > 0 {
			return fmt.Errorf("%d of the checks failed", failures)
		}
		return cmd.Context().Err()
	}
	return cmd
}
