# The GitHub App's manifest. docs/service.md says how to register an app from it.
name: Tenet
description: Improves a repository and delivers only proven gains
public: true # or collaborators can't sign in; Tenet still serves only the accounts that you name

default_permissions:
  actions: read # the log of a job that fails on a pull request of Tenet's
  checks: write # the scorecard, on the commit that it measured
  contents: write # fetch, push tenet/* branches, receive dispatches, and auto-merge
  issues: write # progress comments and labels
  metadata: read # who has write access
  pull_requests: write
  statuses: read # auto-merge waits for them, and a failing one is mended

default_events:
  - check_suite # auto-merge, and red CI
  - issue_comment
  - issues
  - pull_request
  - pull_request_review
  - push # the base has moved
  - repository # renamed, transferred or archived
  - repository_dispatch
  - status # auto-merge, and red CI
