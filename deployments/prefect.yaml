# physgrade on a work pool; see docs/service.md. Made from deployments/definitions.py.
name: physgrade
pull:
- prefect.deployments.steps.set_working_directory:
    directory: .
deployments:
- name: nightly-{{ $PHYSGRADE_LABEL }}
  entrypoint: physgrade.flows.score.score
  description: Scores whatever changed.
  parameters:
    request:
      source: '{{ $PHYSGRADE_SOURCE }}'
      out: '{{ $PHYSGRADE_OUT }}'
      thresholds: '{{ $PHYSGRADE_THRESHOLDS }}'
      push: false
      deadline_s: 21600.0
      trigger: nightly
      keep_last_valid_thresholds: true
  schedules:
  - cron: 0 2 * * *
    timezone: UTC
    slug: nightly
    active: true
  work_pool:
    name: '{{ $PHYSGRADE_POOL }}'
- name: thresholds-{{ $PHYSGRADE_LABEL }}
  entrypoint: physgrade.flows.score.score
  description: Rescores when the thresholds change.
  parameters:
    request:
      source: '{{ $PHYSGRADE_SOURCE }}'
      out: '{{ $PHYSGRADE_OUT }}'
      thresholds: '{{ $PHYSGRADE_THRESHOLDS }}'
      push: false
      deadline_s: 21600.0
      trigger: thresholds
      keep_last_valid_thresholds: true
  triggers:
  - type: event
    expect:
    - physgrade.thresholds.changed
    match:
      prefect.resource.id: physgrade.output.{{ $PHYSGRADE_LABEL }}
  work_pool:
    name: '{{ $PHYSGRADE_POOL }}'
- name: retry-{{ $PHYSGRADE_LABEL }}
  entrypoint: physgrade.flows.score.retry
  description: Covers what is not scored or published, or rescores `cells`.
  parameters:
    request:
      source: '{{ $PHYSGRADE_SOURCE }}'
      out: '{{ $PHYSGRADE_OUT }}'
      thresholds: '{{ $PHYSGRADE_THRESHOLDS }}'
      push: false
      deadline_s: 21600.0
      trigger: retry
      keep_last_valid_thresholds: true
  work_pool:
    name: '{{ $PHYSGRADE_POOL }}'
