package gitlab

import (
	"context"
	"fmt"
	"strconv"

	sdk "github.com/xanzy/go-gitlab"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type pipeline struct {
	ID     int64  `json:"id"`
	Status string `json:"status"`
}

func (p pipeline) key() string { return idKey(p.ID) }

// commitStatus is a job, or the report of an outside CI.
type commitStatus struct {
	ID           int64  `json:"id"`
	PipelineID   int64  `json:"pipeline_id"`
	Name         string `json:"name"`
	Status       string `json:"status"`
	AllowFailure bool   `json:"allow_failure"`
}

func (c commitStatus) key() string { return idKey(c.ID) }

// Checks implements scm.CheckSource. The commit's newest pipeline decides, as it does for a merge: its status takes in
// jobs that may fail, manual jobs, downstream pipelines and the reports of an outside CI.
func (s *Source) Checks(ctx context.Context, repo scm.Repository, sha string) (scm.Checks, error) {
	p, err := list[pipeline]{s, projectPath(repo) + "/pipelines", &sdk.ListProjectPipelinesOptions{
		ListOptions: sdk.ListOptions{PerPage: 1},
		SHA:         &sha,
		OrderBy:     new("id"),
		Sort:        new("desc"),
	}}.page(ctx, "")
	if err != nil {
		return scm.Checks{}, fmt.Errorf("read the pipelines of %s: %w", repo.Path, err)
	}
	if len(p.items) == 0 {
		return scm.Checks{State: scm.ChecksNone}, nil
	}
	newest := p.items[0]
	checks := scm.Checks{State: checkState(newest.Status)}
	if checks.State == scm.ChecksPending || checks.State == scm.ChecksFailed {
		if checks.Blocking, err = s.blockingJobs(ctx, repo, sha, newest); err != nil {
			return scm.Checks{}, fmt.Errorf("read the jobs of %s: %w", repo.Path, err)
		}
	}
	return checks, nil
}

func (s *Source) blockingJobs(ctx context.Context, repo scm.Repository, sha string, p pipeline) ([]string, error) {
	path := projectPath(repo) + "/repository/commits/" + escape(sha) + "/statuses"
	statuses, err := list[commitStatus]{s, path, &sdk.GetCommitStatusesOptions{ListOptions: byOffset}}.all(ctx)
	if err != nil {
		return nil, err
	}
	var jobs []forgehttp.Check
	for _, job := range statuses {
		ours := job.PipelineID == p.ID || job.PipelineID == 0
		if state := checkState(job.Status); ours && !job.AllowFailure && state != scm.ChecksNone {
			jobs = append(jobs, forgehttp.Check{Name: job.Name, State: state})
		}
	}
	if blocking := forgehttp.CombineChecks(jobs).Blocking; len(blocking) > 0 {
		return blocking, nil
	}
	// A downstream pipeline, or a configuration that is not valid, has no job here.
	return []string{"pipeline " + strconv.FormatInt(p.ID, 10)}, nil
}

func checkState(status string) scm.CheckState {
	switch status {
	case "success":
		return scm.ChecksPassed
	case "failed", "canceling", "canceled":
		return scm.ChecksFailed
	case "skipped":
		return scm.ChecksNone
	}
	return scm.ChecksPending
}
