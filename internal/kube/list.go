package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	pageSize = 500
	// watchTime is how long the server is asked to keep one watch open.
	watchTime = 5 * time.Minute
	// metadataOnly makes the server leave out all of each object but its metadata.
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json"
)

// Selection is some objects of a collection. Both selectors are in Kubernetes' string form, and may be empty.
type Selection struct {
	Collection
	Labels, Fields string
}

func (s Selection) url(query url.Values) string {
	if s.Labels != "" {
		query.Set("labelSelector", s.Labels)
	}
	if s.Fields != "" {
		query.Set("fieldSelector", s.Fields)
	}
	return s.path("") + "?" + query.Encode()
}

// List calls each for every selected object, decoding one at a time, and returns the resourceVersion to watch from.
// After an error the objects given so far are only a part.
func List[T any](ctx context.Context, c *Client, s Selection, each func(*T)) (string, error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	for {
		meta, err := listPage(ctx, c, s.url(query), "application/json", each)
		if err != nil || meta.Continue == "" {
			return meta.ResourceVersion, err
		}
		query.Set("continue", meta.Continue)
	}
}

// Names lists the names of the selected objects. Given a resourceVersion, the server may answer from its cache,
// with a state at least that new.
func (c *Client) Names(ctx context.Context, s Selection, notOlderThan string) ([]string, error) {
	query := url.Values{}
	if notOlderThan != "" {
		query.Set("resourceVersion", notOlderThan)
		query.Set("resourceVersionMatch", "NotOlderThan")
	}
	type object struct {
		Meta Meta `json:"metadata"`
	}
	var names []string
	_, err := listPage(ctx, c, s.url(query), metadataOnly, func(o *object) { names = append(names, o.Meta.Name) })
	return names, err
}

type listMeta struct {
	ResourceVersion string `json:"resourceVersion"`
	Continue        string `json:"continue"`
}

var errNotList = errors.New("it is not a list of objects")

func listPage[T any](ctx context.Context, c *Client, path, accept string, each func(*T)) (listMeta, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	body, err := c.open(ctx, http.MethodGet, path, accept, nil)
	if err != nil {
		return listMeta{}, err
	}
	defer body.Close()
	meta, err := decodeList(json.NewDecoder(body), each)
	if err != nil {
		return listMeta{}, fmt.Errorf("read the answer of Kubernetes: %w", err)
	}
	_, _ = io.Copy(io.Discard, body) // lets the connection be used again
	return meta, nil
}

// decodeList accepts only a whole list with items and a resourceVersion, lest another document pass as an empty one.
func decodeList[T any](dec *json.Decoder, each func(*T)) (meta listMeta, err error) {
	if token, err := dec.Token(); err != nil || token != json.Delim('{') {
		return meta, errNotList
	}
	hasItems := false
	for dec.More() {
		key, err := dec.Token()
		switch {
		case err != nil:
		case key == "metadata":
			err = dec.Decode(&meta)
		case key == "items":
			hasItems = true
			err = decodeItems(dec, each)
		default:
			err = dec.Decode(new(json.RawMessage))
		}
		if err != nil {
			return meta, err
		}
	}
	if _, err := dec.Token(); err != nil {
		return meta, err
	}
	if !hasItems || meta.ResourceVersion == "" {
		return meta, errNotList
	}
	return meta, nil
}

func decodeItems[T any](dec *json.Decoder, each func(*T)) error {
	token, err := dec.Token()
	if err != nil || token == nil {
		return err
	}
	if token != json.Delim('[') {
		return errNotList
	}
	for dec.More() {
		var item T
		if err := decodeLeniently(dec, &item); err != nil {
			return err
		}
		each(&item)
	}
	_, err = dec.Token()
	return err
}

// decodeLeniently leaves out a field of an unexpected type. Parts of custom resources have no schema, and one odd
// object must not stop the list for all.
func decodeLeniently(dec *json.Decoder, into any) error {
	err := dec.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return nil
	}
	return err
}

// EventType says what a watch reports.
type EventType string

// The events of a watch. A bookmark's object has only a resourceVersion.
const (
	Added    EventType = "ADDED"
	Modified EventType = "MODIFIED"
	Deleted  EventType = "DELETED"
	Bookmark EventType = "BOOKMARK"
)

// Watch calls opened once the server accepts the watch, and then each for every change after the resourceVersion.
// It returns nil when the server ends it in good order, which is every few minutes.
func Watch[T any](ctx context.Context, c *Client, s Selection, version string, opened func(), each func(EventType, *T)) error {
	ctx, cancel := context.WithTimeout(ctx, watchTime+callTimeout)
	defer cancel()
	body, err := c.open(ctx, http.MethodGet, s.url(url.Values{
		"watch":               {"true"},
		"resourceVersion":     {version},
		"allowWatchBookmarks": {"true"},
		"timeoutSeconds":      {strconv.Itoa(int(watchTime.Seconds()))},
	}), "application/json", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	opened()
	for dec := json.NewDecoder(body); ; {
		var event struct {
			Type   EventType `json:"type"`
			Object T         `json:"object"`
		}
		if err := decodeLeniently(dec, &event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read a watch of Kubernetes: %w", err)
		}
		switch event.Type {
		case Added, Modified, Deleted, Bookmark:
			each(event.Type, &event.Object)
		default: // ERROR. Whatever its cause, a new list is the cure.
			return ErrExpired
		}
	}
}
