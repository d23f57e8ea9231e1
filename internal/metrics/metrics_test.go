package metrics

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/offshoot/offshoot/internal/engine"
	"github.com/offshoot/offshoot/internal/inventory"
)

func scrape(t *testing.T, m *Metrics, state *State, lines ...string) string {
	t.Helper()
	text, err := m.Text(state)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		if !strings.Contains(string(text), "\n"+line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	return string(text)
}

func TestText_setsBeyondTheBoundAreSummed(t *testing.T) {
	state := new(State)
	for i := range maxSets + 100 {
		set := fmt.Sprint("set", i)
		state.Queries = append(state.Queries, engine.Asked{Set: set, Rows: 2}, engine.Asked{Set: set, Error: "unknown"})
	}
	text := scrape(t, New("test"), state, `offshoot_rows{applicationset="set0"} 2`,
		`offshoot_rows{applicationset="(other)"} 200`, `offshoot_failing_queries{applicationset="(other)"} 100`)
	if got := strings.Count(text, "offshoot_rows{"); got != maxSets+1 {
		t.Errorf("there are %d series", got)
	}
}

// The alert on stale sources must fire for one that has never been read too.
func TestText_sourceThatWasNeverSweptAges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := &State{Since: time.Now(), Status: inventory.Status{Sources: []inventory.SourceStatus{{Name: "acme"}}}}
		time.Sleep(time.Hour)
		if text := scrape(t, New("test"), state, `offshoot_sweep_age_seconds{source="acme"} 3600`); strings.Contains(text, "quota") {
			t.Error("an unknown quota is shown, and would look spent")
		}
	})
}

func TestRefreshed_timesOnlyWhatAWebhookLedTo(t *testing.T) {
	m := New("test")
	scrape(t, m, nil, `offshoot_refreshes_total{result="error"} 0`)
	m.Refreshed(0, nil)
	m.Refreshed(time.Second, nil)
	m.Refreshed(time.Minute, errors.New("forbidden"))
	scrape(t, m, nil, `offshoot_refreshes_total{result="ok"} 2`, `offshoot_refreshes_total{result="error"} 1`,
		"offshoot_webhook_to_refresh_seconds_count 1", "offshoot_webhook_to_refresh_seconds_sum 1")
}
