package gitlab

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	sdk "github.com/xanzy/go-gitlab"

	"github.com/offshoot/offshoot/internal/forgehttp"
	"github.com/offshoot/offshoot/scm"
)

type pipeline struct {
	ID     int64  `json:"id"`
	Status string `json:"status"`
	Source string `json:"source"`
}

func (p pipeline) key() string { return idKey(p.ID) }

// sideSources start pipelines that GitLab lists with a commit, but leaves out of its status.
var sideSources = []string{
	"webide", "ondemand_dast_scan", "ondemand_dast_validation", "security_orchestration_policy", "container_registry_push",
	"duo_workflow", "pipeline_execution_policy_schedule", "dependency_management_security_update",
}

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
	found, err := s.newestPipelines(ctx, repo, sha)
	if err != nil {
		return scm.Checks{}, fmt.Errorf("read the pipelines of %s: %w", repo.Path, err)
	}
	if len(found) == 0 {
		return scm.Checks{State: scm.ChecksNone}, nil
	}
	newest := found[0]
	checks := scm.Checks{State: checkState(newest.Status)}
	if checks.State == scm.ChecksPending || checks.State == scm.ChecksFailed {
		if checks.Blocking, err = s.blockingJobs(ctx, repo, sha, newest); err != nil {
			return scm.Checks{}, fmt.Errorf("read the jobs of %s: %w", repo.Path, err)
		}
	}
	return checks, nil
}

// newestPipelines reads only as far as the first page with a pipeline that counts.
func (s *Source) newestPipelines(ctx context.Context, repo scm.Repository, sha string) ([]pipeline, error) {
	pipelines := list[pipeline]{s, projectPath(repo) + "/pipelines", &sdk.ListProjectPipelinesOptions{
		ListOptions: sdk.ListOptions{PerPage: 20},
		SHA:         &sha,
		OrderBy:     new("id"),
		Sort:        new("desc"),
	}}
	return forgehttp.Pages(pipeline.key, func(cursor string) ([]pipeline, string, error) {
		page, err := pipelines.page(ctx, cursor)
		counted := slices.DeleteFunc(page.items, func(p pipeline) bool { return slices.Contains(sideSources, p.Source) })
		if len(counted) > 0 {
			return counted, "", err
		}
		return nil, page.next, err
	})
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
