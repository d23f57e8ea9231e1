package leader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/offshoot/offshoot/internal/kube"
)

const (
	leaseName     = "offshoot"
	urlAnnotation = "offshoot/url"
	// microTime is the only form of time that a Lease accepts.
	microTime = "2006-01-02T15:04:05.000000Z"
)

// Permissions lists what an Elector needs.
func Permissions(namespace string) []kube.Permission {
	in := kube.Leases.In(namespace)
	return append(in.Permissions("", "create"), in.Permissions(leaseName, "get", "update")...)
}

type lease struct {
	Meta kube.Meta `json:"metadata"`
	Spec struct {
		Holder      string `json:"holderIdentity,omitempty"`
		Seconds     int    `json:"leaseDurationSeconds,omitempty"`
		Acquired    string `json:"acquireTime,omitempty"`
		Renewed     string `json:"renewTime,omitempty"`
		Transitions int    `json:"leaseTransitions"`
	} `json:"spec"`
}

// sighting is a Lease, with the time at which we first saw that version of it.
type sighting struct {
	lease
	at time.Time
}

// heldAgainst says whether another than identity may still be active.
func (s sighting) heldAgainst(identity string) bool {
	return s.Spec.Holder != "" && s.Spec.Holder != identity &&
		time.Since(s.at) < max(leaseDuration, time.Duration(s.Spec.Seconds)*time.Second)
}

func (e *Elector) look(ctx context.Context) (sighting, error) {
	var found lease
	err := e.client.Get(ctx, e.leases, leaseName, &found)
	e.mu.Lock()
	defer e.mu.Unlock()
	if errors.Is(err, kube.ErrNotFound) {
		found.Spec, found.Meta.Annotations = e.seen.Spec, e.seen.Meta.Annotations // deleting a Lease does not stop its holder
	} else if err != nil {
		return sighting{}, fmt.Errorf("read the Lease %s/%s: %w", e.leases.Namespace, leaseName, err)
	}
	if found.Meta.ResourceVersion != e.seen.Meta.ResourceVersion {
		e.seen = sighting{found, time.Now()}
	}
	return e.seen, nil
}

// errHeld says that the Lease is another's.
var errHeld = errors.New("another replica holds the Lease")

// claim takes or renews the Lease, and returns the time until which that lets us answer.
func (e *Elector) claim(ctx context.Context) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	seen, err := e.look(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if seen.heldAgainst(e.identity) {
		return time.Time{}, errHeld
	}
	now, next := time.Now(), seen.lease
	next.Meta.Name, next.Meta.Annotations = leaseName, map[string]string{urlAnnotation: e.advertise}
	next.Spec.Seconds, next.Spec.Renewed = int(leaseDuration.Seconds()), now.UTC().Format(microTime)
	if next.Spec.Holder != e.identity {
		next.Spec.Holder, next.Spec.Acquired = e.identity, next.Spec.Renewed
		next.Spec.Transitions++
	}
	var stored lease
	if next.Meta.ResourceVersion == "" {
		err = e.client.Create(ctx, e.leases, next, &stored)
	} else {
		err = e.client.Update(ctx, e.leases, leaseName, next, &stored)
	}
	if err == nil && stored.Spec.Holder != e.identity {
		err = errors.New("the answer is not the Lease")
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("write the Lease %s/%s: %w", e.leases.Namespace, leaseName, err)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.seen = sighting{stored, time.Now()}
	return now.Add(activeFor), nil
}

// release gives the Lease up, if it is still ours, so that another replica need not wait for it to expire.
func (e *Elector) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	seen, err := e.look(ctx)
	if err != nil || seen.Spec.Holder != e.identity || seen.Meta.ResourceVersion == "" {
		return err
	}
	seen.Spec.Holder, seen.Meta.Annotations = "", nil
	return e.client.Update(ctx, e.leases, leaseName, seen.lease, nil)
}
