version: 1
description: On-call engineers for a utility's customer systems. The principal lists their team's services.
default: deny

tools:
  get_approval:
    consequence: low
    args: {ticket: {type: string, description: "The ticket's id, with its prefix."}}
  deploy:
    args:
      service: &service {enum: [billing, outage-map, portal, payroll]}
      version: {type: string, pattern: '^\d+\.\d+\.\d+$', description: As in 1.0.0.}
      ticket: string
  restart_service:
    args: {service: *service}
  grant_access:
    args:
      user: {type: string, description: A login name.}
      service: *service
      role: {enum: [viewer, operator, admin]}
  set_retention:
    args:
      log: {enum: [debug, performance, audit]}
      days: {type: integer, minimum: 0}
  copy_database:
    args:
      service: *service
      to: {enum: [staging, development, vendor_sandbox]}
      masked: {type: boolean, description: Whether customers' details are replaced with fake ones.}

rules:
  - {id: engineers, allow: [get_approval, set_retention], when: principal.role == "engineer"}

  - id: own-services
    allow: [deploy, restart_service, grant_access, copy_database]
    when: principal.role == "engineer" && args.service in principal.services

  - id: change-approval
    deny: deploy
    unless_after:
      tool: get_approval
      same: [ticket]
      window: 1h
      when: earlier.result.status == "approved" && earlier.result.action == "deploy" &&
        earlier.result.service == args.service && earlier.result.version == args.version
    reason: A deployment needs a current change ticket for that service and version, looked up first.

  - id: no-admin-grants
    deny: grant_access
    when: args.role == "admin"
    reason: Only the security team grants admin.

  - id: keep-audit-log
    deny: set_retention
    when: args.log == "audit" && args.days < 365
    reason: The regulator requires a year of audit logs.

  - id: mask-customer-data
    deny: copy_database
    when: "!args.masked"
    reason: Customers' details stay in production.

tests:
  - name: access to another team's service
    principal: &engineer {id: u1, role: engineer, services: [portal]}
    call: {grant_access: {user: u2, service: billing, role: viewer}}
    expect: deny
  - name: a year of audit logs
    principal: *engineer
    call: {set_retention: {log: audit, days: 365}}
    expect: allow
  - name: a ticket for another version
    principal: *engineer
    history:
      - &approved
        call: {get_approval: {ticket: T1}}
        result: {status: approved, action: deploy, service: portal, version: 1.0.0}
    call: {deploy: {service: portal, version: 1.0.1, ticket: T1}}
    expect: {effect: deny, rules: [change-approval]}
  - name: a look-up that has gone stale
    principal: *engineer
    history: [{<<: *approved, ago: 2h}]
    call: {deploy: {service: portal, version: 1.0.0, ticket: T1}}
    expect: {effect: deny, rules: [change-approval]}
