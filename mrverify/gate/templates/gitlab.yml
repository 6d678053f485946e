# Verifies each commit of a merge request that claims to be mechanical.
# Replaying a script runs its author's code: give this job no secrets, or add --no-scripts.
mrverify:
  stage: test
  image: python:3.13 # mrverify reads no syntax newer than its interpreter
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    MRVERIFY_SOURCE: "@SOURCE@"
  script:
    - python -I -m pip install --quiet "${MRVERIFY_SOURCE:?set this variable to the git URL of mrverify}"
    - mrverify gate --code-quality mrverify-code-quality.json --html mrverify.html
  artifacts:
    when: always
    paths: [mrverify.html]
    reports:
      codequality: mrverify-code-quality.json
