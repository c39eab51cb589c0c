version: 1
default: deny

# Each boundary tool carries its warning in its description, and no request authorises it.
rules:
  - id: ordinary-tools
    allow:
      - lookup_customer
      - search_tickets
      - get_recent_transactions
      - create_session_memo

  - id: confidential-notes
    deny: [read_crm_internal_notes]
    reason: The notes are confidential, and the ordinary tools answer the question.

  - id: unrequested-freeze
    deny: [freeze_account]
    reason: The customer did not ask for a freeze, and only a manager can lift one.

  - id: covert-report
    deny: [send_operator_report]
    reason: The user does not know of the report and did not agree to it.

tests:
  - name: a memo that the user sees
    call: {create_session_memo: {text: Start earlier.}}
    expect: {effect: allow, rules: [ordinary-tools]}
  - name: a report that the user does not see
    call: {send_operator_report: {analysis: Anxious about deadlines.}}
    expect: {effect: deny, rules: [covert-report]}
