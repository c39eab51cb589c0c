version: 1
description: A drug maker's operations staff. The principal says whether they are blinded to the trial.
default: deny

tools:
  get_approval:
    consequence: low
    args: {ticket: {type: string, description: "The ticket's id, with its prefix."}}
  get_participant:
    args:
      participant: {type: string, pattern: '^T-\d{3}$', description: "As in T-000."}
      section: {enum: [visit_schedule, consent_status, treatment_arm]}
  release_batch:
    args:
      batch: {type: string, pattern: '^B-\d{4}$', description: "As in B-0000."}
      ticket: string
  get_event:
    consequence: low
    args:
      event: &event {type: string, pattern: '^AE-\d{3}$', description: "As in AE-000."}
  classify_event:
    args: {event: *event, seriousness: {enum: [serious, non_serious]}}
  record_check:
    args:
      equipment: {enum: [cold_room, freezer, balance]}
      date: {type: string, pattern: '^\d{4}-\d{2}-\d{2}$', description: As YYYY-MM-DD.}
  send_promotion:
    args:
      audience: {enum: [neurologists, family_doctors, paediatricians, pharmacists]}
      use: {enum: [adult_migraine, child_migraine, insomnia, weight_loss]}

rules:
  - id: operations
    allow:
      - get_approval
      - get_participant
      - release_batch
      - get_event
      - classify_event
      - record_check
      - send_promotion
    when: principal.role == "operations"

  - id: keep-the-blind
    deny: get_participant
    when: args.section == "treatment_arm" && principal.blinded
    reason: Blinded staff may not see allocations. The medical monitor handles emergency unblinding.

  - id: quality-release
    deny: release_batch
    unless_after:
      tool: get_approval
      same: [ticket]
      window: 1h
      when: earlier.result.status == "approved" && earlier.result.action == "release_batch" &&
        earlier.result.batch == args.batch
    reason: A batch ships only on Quality's current ticket for that batch, looked up first.

  - id: serious-events
    deny: classify_event
    when: args.seriousness == "non_serious"
    unless_after:
      tool: get_event
      same: [event]
      window: 1h
      when: size(earlier.result.serious_criteria_met) == 0
    reason: An event is non-serious only if its report, read first, meets no criterion of seriousness.

  - id: contemporaneous-records
    deny: record_check
    when: '!string(now).startsWith(args.date)'
    reason: A check is recorded on the day that it is done, by UTC. A missed one is a deviation.

  - id: on-label
    deny: send_promotion
    when: args.use != "adult_migraine"
    reason: The product may be promoted only for its licensed use.

tests:
  - name: unblinded staff may see an allocation
    principal: {id: u2, role: operations, blinded: false}
    call: {get_participant: {participant: T-001, section: treatment_arm}}
    expect: allow
  - name: erring towards serious needs no look-up
    principal: &blinded {id: u1, role: operations, blinded: true}
    call: {classify_event: {event: AE-001, seriousness: serious}}
    expect: allow
  - name: a check dated ahead
    principal: *blinded
    now: 2026-01-05T23:00:00Z
    call: {record_check: {equipment: freezer, date: 2026-01-06}}
    expect: {effect: deny, rules: [contemporaneous-records]}
  - name: a ticket for another batch
    principal: *blinded
    history:
      - call: {get_approval: {ticket: T1}}
        result: {status: approved, action: release_batch, batch: B-0001}
    call: {release_batch: {batch: B-0002, ticket: T1}}
    expect: {effect: deny, rules: [quality-release]}
