package dashboard

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxText bounds a search, each word of which is tried on every branch.
const maxText = 300

// view is one of the pages.
type view struct{ Name, Title string }

var views = []view{
	{"overview", "Overview"}, {"environments", "Environments"}, {"waiting", "Waiting"}, {"addons", "Add-ons"},
	{"holds", "Holds"}, {"sources", "Sources"}, {"appsets", "ApplicationSets"}, {"why", "Branch search"},
}

// Request is what a URL asks to see.
type Request struct {
	View view
	// Text is the search, or the words that each item of a list must have.
	Text                       string
	Set, Cluster, Addon, State string
	// Page counts from 1.
	Page int
}

// ParseRequest reads a URL's query. It ignores keys that it does not know, as proxies and chat programs add some.
func ParseRequest(query string) (Request, error) {
	values, err := url.ParseQuery(query)
	if err != nil {
		return Request{}, fmt.Errorf("the URL's query cannot be read: %w", err)
	}
	r := Request{
		Text: strings.TrimSpace(values.Get("q")), Set: values.Get("set"), Cluster: values.Get("cluster"),
		Addon: values.Get("addon"), State: values.Get("state"),
	}
	var names []string
	for _, v := range views {
		names = append(names, v.Name)
	}
	at := slices.Index(names, cmp.Or(values.Get("view"), names[0]))
	r.Page, err = strconv.Atoi(cmp.Or(values.Get("page"), "1"))
	switch {
	case at < 0:
		return r, fmt.Errorf("view: give one of %s", strings.Join(names, ", "))
	case err != nil || r.Page < 1:
		return r, fmt.Errorf("page: give a number from 1, not %q", values.Get("page"))
	case r.State != "" && r.State != "attention" && r.State != "healthy":
		return r, fmt.Errorf("state: give attention or healthy, not %q", r.State)
	case len(r.Text) > maxText:
		return r, fmt.Errorf("q: give at most %d bytes", maxText)
	}
	r.View = views[at]
	return r, nil
}

// Filtered reports whether the request leaves anything out.
func (r Request) Filtered() bool { return r.Text+r.Set+r.Cluster+r.Addon+r.State != "" }

// link is the request's URL at another page. It is relative, so that it works behind a proxy that adds a path.
func (r Request) link(page int) string {
	values := url.Values{}
	for key, value := range map[string]string{
		"view": r.View.Name, "q": r.Text, "set": r.Set, "cluster": r.Cluster, "addon": r.Addon, "state": r.State,
	} {
		if value != "" {
			values.Set(key, value)
		}
	}
	if page > 1 {
		values.Set("page", strconv.Itoa(page))
	}
	return "?" + values.Encode()
}

// Self is the URL of the page that is shown.
func (r Request) Self() string { return r.link(r.Page) }

// wants reports whether the filter by state lets an item through.
func (r Request) wants(attention, healthy bool) bool {
	return r.State == "" || r.State == "attention" && attention || r.State == "healthy" && healthy
}

// words is a filter by text, in lower case.
type words []string

func wordsOf(text string) words { return strings.Fields(strings.ToLower(text)) }

// match reports whether each word is in one of the fields.
func (w words) match(fields ...string) bool {
	for _, word := range w {
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(strings.ToLower(field), word) }) {
			return false
		}
	}
	return true
}

// is reports whether a filter by name lets a value through.
func is(filter, value string) bool { return filter == "" || filter == value }
