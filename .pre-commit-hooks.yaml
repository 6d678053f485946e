- id: mrverify
  name: verify the commits that claim to be mechanical
  description: Runs the gate on the commits that are about to be pushed.
  entry: mrverify gate --pre-push
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
