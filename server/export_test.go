package server

import (
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"
)

// Routes lists the router's own routes, as "METHOD /pattern".
func Routes() (routes []string) {
	_ = chi.Walk(New(Options{}).router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routes = append(routes, method+" "+pattern)
		return nil
	})
	slices.Sort(routes)
	return routes
}
