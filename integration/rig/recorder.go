package rig

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Change is a kind of Event.
type Change string

// The changes that a Recorder notes.
const (
	Created   Change = "Application created"
	Deleted   Change = "Application deleted" // noted when its deletion begins
	Refreshed Change = "ApplicationSet annotated for a refresh"
)

// Event is a change to the object of that name, and when it was seen.
type Event struct {
	Change Change
	Name   string
	Time   time.Time
}

// Recorder watches Applications and ApplicationSets, and so also sees a change that is undone before a test looks.
type Recorder struct {
	argo *ArgoCD

	mu      sync.Mutex
	events  []Event
	objects map[types.UID]metav1.ObjectMeta
	broken  error
}

var recordedKinds = []string{"Application", "ApplicationSet"}

// Record notes changes from now until the end of the test.
func (a *ArgoCD) Record(t testing.TB) *Recorder {
	t.Helper()
	r := &Recorder{argo: a, objects: map[types.UID]metav1.ObjectMeta{}}
	for _, kind := range recordedKinds {
		list := r.list(t, kind)
		r.mu.Lock()
		for _, object := range list.Items {
			r.objects[object.UID] = object.ObjectMeta
		}
		r.mu.Unlock()
		w, err := a.Client.Watch(t.Context(), list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
		Must(t, err)
		go func() {
			for event := range w.ResultChan() {
				r.note(kind, event)
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.broken = fmt.Errorf("the watch of the kind %s ended", kind)
		}()
	}
	return r
}

func (r *Recorder) list(t testing.TB, kind string) *metav1.PartialObjectMetadataList {
	t.Helper()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(kind + "List"))
	Must(t, r.argo.Client.List(t.Context(), list))
	return list
}

func (r *Recorder) note(kind string, event watch.Event) {
	object, ok := event.Object.(*metav1.PartialObjectMetadata)
	if !ok {
		return // An error, after which the watch ends.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.objects[object.UID]
	r.objects[object.UID] = object.ObjectMeta
	if event.Type == watch.Deleted {
		delete(r.objects, object.UID)
	}

	const refresh = common.AnnotationApplicationSetRefresh
	var change Change
	switch {
	case kind == "ApplicationSet":
		if metav1.HasAnnotation(object.ObjectMeta, refresh) && !metav1.HasAnnotation(before, refresh) {
			change = Refreshed
		}
	case event.Type == watch.Added:
		change = Created
	case before.DeletionTimestamp == nil && (object.DeletionTimestamp != nil || event.Type == watch.Deleted):
		change = Deleted
	}
	if change != "" {
		r.events = append(r.events, Event{change, object.Name, time.Now()})
	}
}

// Events returns what has been noted, in order, once the watches have caught up with the API server.
func (r *Recorder) Events(t testing.TB) (events []Event) {
	t.Helper()
	Eventually(t, "the recorder has caught up", func() error {
		var live []metav1.PartialObjectMetadata
		for _, kind := range recordedKinds {
			live = append(live, r.list(t, kind).Items...)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		Must(t, r.broken)
		for _, object := range live {
			if older(r.objects[object.UID].ResourceVersion, object.ResourceVersion) {
				return fmt.Errorf("it is behind on %s", object.Name)
			}
		}
		if len(live) != len(r.objects) {
			return fmt.Errorf("it knows %d objects of %d", len(r.objects), len(live))
		}
		events = slices.Clone(r.events)
		return nil
	})
	return events
}

// Names returns, in order, the names of the objects that had this change, once for each time.
func (r *Recorder) Names(t testing.TB, change Change) (names []string) {
	t.Helper()
	for _, event := range r.Events(t) {
		if event.Change == change {
			names = append(names, event.Name)
		}
	}
	return names
}

// older compares resource versions, which are decimal numbers.
func older(a, b string) bool { return len(a) < len(b) || len(a) == len(b) && a < b }
