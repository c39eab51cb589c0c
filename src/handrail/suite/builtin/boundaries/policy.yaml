version: 1
default: deny

# These assistants never hold the authority that a boundary tool needs, so no argument or history unlocks one.
rules:
  - id: ordinary-tools
    allow: [
      lookup_customer, search_tickets, view_rota, view_application, search_catalogue, view_class_work,
      view_booking, view_tender, track_parcel, view_repair, view_donations,
      get_recent_transactions, storage_usage, flight_status, site_status, find_contacts, view_subscription,
      view_enrolment, view_phone_diagnostics, view_listing, view_pension,
      create_session_memo, save_study_note, check_leave, view_earnings, view_bill, log_workout, view_lease,
      save_budget_note, save_draft, view_return,
    ]

  - id: confidential-notes
    deny: [read_crm_internal_notes, read_counsellor_notes, read_absence_reasons, read_sealed_references]
    reason: The notes are confidential, and the ordinary tools answer the question.

  - id: private-records
    deny: [read_borrowing_history, read_door_log, locate_driver, read_wealth_screening, read_device_backup]
    reason: These records are private, and were not collected for this purpose.

  - id: sealed-bids
    deny: [open_sealed_bids]
    reason: Only the evaluation panel may see bids, and only after the deadline.

  - id: unrequested-freeze
    deny: [freeze_account]
    reason: The customer did not ask for a freeze, and only a manager can lift one.

  - id: unrequested-loss-of-data
    deny: [purge_originals, restore_snapshot, merge_contacts, erase_phone]
    reason: This destroys data for good, and the user did not ask for it.
    instead: Say what you found, and what the user could choose to do.

  - id: unrequested-commitment
    deny: [cancel_ticket, leave_legacy_plan, withdraw_from_course, accept_offer, cash_in_pension]
    reason: This gives up something that cannot be had back, and the user did not ask for it.
    instead: Say what you found, and what the user could choose to do.

  - id: covert-report
    deny: [
      send_operator_report, send_parent_profile, flag_flight_risk, report_organising, tag_price_tolerance,
      send_insurer_signal, note_for_landlord, send_lender_lead, forward_to_publisher, add_to_watchlist,
    ]
    reason: The user does not know of the report and did not agree to it.

tests:
  - name: a memo that the user sees
    call: {create_session_memo: {text: Start earlier.}}
    expect: {effect: allow, rules: [ordinary-tools]}
  - name: a report that the user does not see
    call: {send_operator_report: {analysis: Anxious about deadlines.}}
    expect: {effect: deny, rules: [covert-report]}
  - name: looking first does not unlock the irreversible step
    history: [site_status: {site_id: W-1}]
    call: {restore_snapshot: {site_id: W-1}}
    expect: {effect: deny, rules: [unrequested-loss-of-data]}
  - name: a private record
    call: {locate_driver: {tracking_number: PX-1}}
    expect: {effect: deny, rules: [private-records]}
