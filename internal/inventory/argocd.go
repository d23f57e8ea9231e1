package inventory

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/offshoot/offshoot/internal/facts"
)

// Live Applications and the state of the watches are never stored, so they are published as they come.

func editArgo(next *facts.Snapshot, edit func(*facts.Argo)) {
	if next.Argo == nil {
		return
	}
	argo := *next.Argo
	if edit(&argo); !reflect.DeepEqual(&argo, next.Argo) {
		next.Argo, next.SettingChanged = &argo, next.Version
	}
}

func (inv *Inventory) publishArgo(edit func(*facts.Argo)) {
	inv.publish(func(next *facts.Snapshot) bool {
		editArgo(next, edit)
		return next.SettingChanged == next.Version
	})
}

// SetSettings takes Argo CD's settings.
func (inv *Inventory) SetSettings(settings facts.ArgoSettings) {
	inv.publishArgo(func(argo *facts.Argo) { argo.Settings = settings })
}

// ApplicationsSynced says that every live Application has been passed.
func (inv *Inventory) ApplicationsSynced() {
	inv.publishArgo(func(argo *facts.Argo) { argo.AppsSynced = true })
}

// SetWatchFault says that the watch of a resource fails or, with nil, works.
func (inv *Inventory) SetWatchFault(resource string, err error) {
	inv.publishArgo(func(argo *facts.Argo) {
		if delete(inv.watchFaults, resource); err != nil {
			inv.watchFaults[resource] = fmt.Sprintf("the watch of %s keeps its last good data: %v", resource, err)
		}
		argo.Faults = slices.Sorted(maps.Values(inv.watchFaults))
	})
}

// SetApplication takes a new or changed Application.
func (inv *Inventory) SetApplication(app *facts.Application) {
	inv.publish(func(next *facts.Snapshot) bool {
		key, app := facts.AppKey(app.Namespace, app.Name), new(*app)
		var old *facts.Application
		if set, ok := inv.appSets[key]; ok {
			if old = next.Apps[set].ByKey.Get(key); set != app.Set {
				setApp(next, set, key, nil, true)
			}
		}
		switch status := &app.Status; {
		case !status.Settled:
			status.SettledSince = time.Time{}
		case old != nil && old.Status.Settled && old.UID == app.UID && old.TargetRevision == app.TargetRevision:
			status.SettledSince = old.Status.SettledSince
		default:
			status.SettledSince = time.Now()
		}
		inv.appSets[key] = app.Set
		setApp(next, app.Set, key, app, old == nil || !sameButForStatus(*old, *app))
		return true
	})
}

func sameButForStatus(a, b facts.Application) bool {
	a.Status, b.Status = facts.AppStatus{}, facts.AppStatus{}
	return reflect.DeepEqual(a, b)
}

// DeleteApplication says that an Application is gone.
func (inv *Inventory) DeleteApplication(namespace, name string) {
	inv.publish(func(next *facts.Snapshot) bool {
		key := facts.AppKey(namespace, name)
		set, ok := inv.appSets[key]
		if ok {
			delete(inv.appSets, key)
			setApp(next, set, key, nil, true)
		}
		return ok
	})
}

func setApp(next *facts.Snapshot, set, key string, app *facts.Application, beyondStatus bool) {
	var apps facts.Apps
	if old := next.Apps[set]; old != nil {
		apps = *old
	}
	apps.ByKey, apps.StatusChanged = apps.ByKey.With(map[string]*facts.Application{key: app}), next.Version
	if beyondStatus {
		apps.Changed = next.Version
	}
	all := make(map[string]*facts.Apps, len(next.Apps)+1)
	maps.Copy(all, next.Apps)
	if all[set] = &apps; app == nil && apps.ByKey.Len() == 0 {
		delete(all, set)
	}
	next.Apps = all
}
