package main

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/offshoot/offshoot/internal/demo"
	"github.com/offshoot/offshoot/internal/service"
)

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve sample repositories, and print commands to try",
		Long: `Make sample Git repositories and an add-on catalog in a temporary folder, serve them with a simulated Argo CD,
and print the commands to try. It needs no network, token or cluster.`,
		Example: `  offshoot demo
  offshoot demo --listen 127.0.0.1:9000`,
		Args: cobra.NoArgs,
	}
	listen := address("127.0.0.1:8080")
	cmd.Flags().Var(&listen, "listen", "the address to listen on; a free port is taken when the default is in use")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		listener, err := net.Listen("tcp", string(listen))
		if err != nil && !cmd.Flags().Changed("listen") {
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			return err
		}
		opts := service.Options{Version: currentVersion(), Log: newLogger(cmd.ErrOrStderr(), "warn", "console")}
		return demo.Run(cmd.Context(), listener, cmd.OutOrStdout(), opts)
	}
	return cmd
}
