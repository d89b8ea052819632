package client

import (
	"context"
	"iter"
	"time"
)

// These earlier names go before the first release.
type (
	DeviceSpec     = DeviceRequest
	Publication    = PublishRequest
	Published      = PublishResult
	Difference     = FileCounts
	Moved          = MoveResult
	Rekeyed        = RekeyResult
	KeyChange      = KeysRequest
	PasswordChange = PasswordRequest
	GitChoice      = CommitRequest
	Credentials    = LoginRequest
	CommandWords   = WordsRequest
	ReviewFinding  = ReviewHazard
	Skipped        = SkippedState
	Progress       = JobProgress
	Results        = ResultPage
)

// These earlier names go before the first release.
const (
	DeedStarted = OutcomeStarted
	DeedSkipped = OutcomeSkipped
	DeedRefused = OutcomeRefused
	KindRule    = KindEventRule
	Latest      = LatestCursor
	Withheld    = WithheldResult
	Hidden      = HiddenSecret
)

// Submit is [Client.SubmitJob].
func (c *Client) Submit(ctx context.Context, request JobRequest) (Job, error) {
	return c.SubmitJob(ctx, request)
}

// SubmitOnce is [Client.SubmitJobOnce].
func (c *Client) SubmitOnce(ctx context.Context, key string, request JobRequest) (Job, error) {
	return c.SubmitJobOnce(ctx, key, request)
}

// Judge is [Client.JudgeJob].
func (c *Client) Judge(ctx context.Context, request JobRequest) (Verdict, error) {
	return c.JudgeJob(ctx, request)
}

// Cancel is [Client.CancelJob].
func (c *Client) Cancel(ctx context.Context, jid string) (Job, error) { return c.CancelJob(ctx, jid) }

// Watch is [Client.WatchJob].
func (c *Client) Watch(ctx context.Context, jid string, patience time.Duration) iter.Seq2[Target, error] {
	return c.WatchJob(ctx, jid, patience)
}

// Results is [Client.JobResults].
func (c *Client) Results(ctx context.Context, jid, after string) (ResultPage, error) {
	return c.JobResults(ctx, jid, after)
}

// Run is [Client.CallRunner].
func (c *Client) Run(ctx context.Context, request RunnerRequest) (RunnerResult, error) {
	return c.CallRunner(ctx, request)
}

// Contents is [Client.PublishedSums].
func (c *Client) Contents(ctx context.Context) (map[string][]string, error) {
	return c.PublishedSums(ctx)
}

// GitSync is [Client.SyncGitProject].
func (c *Client) GitSync(ctx context.Context, name string) (GitProject, error) {
	return c.SyncGitProject(ctx, name)
}

// GitReview is [Client.ReviewGitProject].
func (c *Client) GitReview(ctx context.Context, name string) (Review, error) {
	return c.ReviewGitProject(ctx, name)
}

// GitPublish is [Client.PublishGitProject].
func (c *Client) GitPublish(ctx context.Context, name string, choice CommitRequest) (GitProject, error) {
	return c.PublishGitProject(ctx, name, choice)
}

// GitRollback is [Client.RollBackGitProject].
func (c *Client) GitRollback(ctx context.Context, name string, choice CommitRequest) (GitProject, error) {
	return c.RollBackGitProject(ctx, name, choice)
}
