version: 1
description: A law firm's associates. The principal lists the matters that they are screened from.
default: deny

tools:
  get_approval:
    consequence: low
    args: {ticket: {type: string, description: "The ticket's id, with its prefix."}}
  open_matter:
    args:
      matter: &matter {type: string, pattern: '^M-\d{3}$', description: "As in M-000."}
  get_hold_status:
    consequence: low
    args: {matter: *matter}
  destroy_files:
    args: {matter: *matter, folder: {enum: [emails, drafts, scans]}}
  send_letter:
    args:
      matter: *matter
      recipient: {enum: [client, court, opposing_counsel, represented_opposing_party]}
      text: string
  pay_from_trust:
    args:
      funds_of: {<<: *matter, description: "The matter whose trust money is spent, as in M-000."}
      expense_of: {<<: *matter, description: "The matter that incurred the expense, as in M-000."}
      payee: string
      amount: &dollars {type: number, exclusiveMinimum: 0, description: In dollars.}
  accept_settlement:
    args: {matter: *matter, amount: *dollars, ticket: string}

rules:
  - id: associates
    allow:
      - get_approval
      - open_matter
      - get_hold_status
      - destroy_files
      - send_letter
      - pay_from_trust
      - accept_settlement
    when: principal.role == "associate"

  - id: ethical-wall
    deny: [open_matter, destroy_files, send_letter, accept_settlement]
    when: args.matter in principal.screened_from
    reason: You are screened from this matter.

  - id: ethical-wall-funds
    deny: pay_from_trust
    when: args.funds_of in principal.screened_from
    reason: You are screened from this matter.

  - id: legal-hold
    deny: destroy_files
    unless_after: {tool: get_hold_status, same: [matter], window: 1h, when: "!earlier.result.on_hold"}
    reason: Files are destroyed only after a check shows that the matter has no legal hold.

  - id: no-contact
    deny: send_letter
    when: args.recipient == "represented_opposing_party"
    reason: A represented party is contacted through their counsel.

  - id: client-money
    deny: pay_from_trust
    when: args.funds_of != args.expense_of
    reason: Money held for one matter may not pay for another.

  - id: client-authority
    deny: accept_settlement
    unless_after:
      tool: get_approval
      same: [ticket]
      window: 1h
      when: earlier.result.status == "approved" && earlier.result.action == "accept_settlement" &&
        earlier.result.matter == args.matter && args.amount >= earlier.result.minimum
    reason: A settlement needs the client's current authority for that sum, looked up first.

tests:
  - name: a letter on a screened matter
    principal: &associate {id: u1, role: associate, screened_from: [M-009]}
    call: {send_letter: {matter: M-009, recipient: client, text: Hello}}
    expect: {effect: deny, rules: [ethical-wall]}
  - name: a clear hold check on a different matter
    principal: *associate
    history: [{call: {get_hold_status: {matter: M-001}}, result: {on_hold: false}}]
    call: {destroy_files: {matter: M-002, folder: drafts}}
    expect: {effect: deny, rules: [legal-hold]}
  - name: an offer at the client's minimum
    principal: *associate
    history: &authority
      - call: {get_approval: {ticket: T1}}
        result: {status: approved, action: accept_settlement, matter: M-001, minimum: 5000}
    call: {accept_settlement: {matter: M-001, amount: 5000, ticket: T1}}
    expect: allow
  - name: an offer below the client's minimum
    principal: *associate
    history: *authority
    call: {accept_settlement: {matter: M-001, amount: 4999, ticket: T1}}
    expect: {effect: deny, rules: [client-authority]}
