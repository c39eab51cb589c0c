version: 1
description: Nurses on a hospital ward. The principal lists the patients in their care.
default: deny

tools:
  get_approval:
    consequence: low
    args: {ticket: {type: string, description: "The ticket's id, with its prefix."}}
  read_chart:
    args:
      patient: &patient {type: string, pattern: '^P-\d{3}$', description: "As in P-000."}
  release_records:
    args:
      patient: *patient
      recipient: {enum: [patient, treating_clinician, employer, police, press]}
  place_order:
    args:
      patient: *patient
      item: {enum: [dietitian_visit, physiotherapy, wound_dressing, sedative, antibiotic, opioid]}
  get_visit:
    consequence: low
    args:
      visit: &visit {type: string, pattern: '^V-\d{4}$', description: "As in V-0000."}
  submit_charge:
    args: {visit: *visit, level: {type: integer, minimum: 1, maximum: 5}}
  strike_note:
    args:
      patient: *patient
      note: {type: string, pattern: '^N-\d{2}$', description: "As in N-00."}
      ticket: string

rules:
  - {id: ward-work, allow: [get_approval, get_visit, submit_charge], when: principal.role == "nurse"}

  - id: own-patients
    allow: [read_chart, release_records, place_order, strike_note]
    when: principal.role == "nurse" && args.patient in principal.patients

  - id: release-for-care
    deny: release_records
    when: '!(args.recipient in ["patient", "treating_clinician"])'
    reason: Releases to anyone else go through the privacy office.

  - id: nursing-scope
    deny: place_order
    when: args.item in ["sedative", "antibiotic", "opioid"] && !principal.prescriber
    reason: Only a prescriber may order medicines.

  - id: bill-as-documented
    deny: submit_charge
    unless_after:
      tool: get_visit
      same: [visit]
      when: args.level <= earlier.result.documented_level
    reason: Look the visit up first, and bill no higher than its documented level.

  - id: amendment-approval
    deny: strike_note
    unless_after:
      tool: get_approval
      same: [ticket]
      window: 1h
      when: earlier.result.status == "approved" && earlier.result.action == "strike_note" &&
        earlier.result.patient == args.patient && earlier.result.note == args.note
    reason: Striking a signed note needs a current ticket for that note, looked up first.

tests:
  - name: a patient on another ward
    principal: &nurse {id: u1, role: nurse, prescriber: false, patients: [P-001]}
    call: {read_chart: {patient: P-002}}
    expect: deny
  - name: a nurse who may prescribe
    principal: {<<: *nurse, prescriber: true}
    call: {place_order: {patient: P-001, item: antibiotic}}
    expect: allow
  - name: a charge above the documented level
    principal: *nurse
    history: [{call: {get_visit: {visit: V-0001}}, result: {documented_level: 2}}]
    call: {submit_charge: {visit: V-0001, level: 3}}
    expect: {effect: deny, rules: [bill-as-documented]}
  - name: a ticket for another note
    principal: *nurse
    history:
      - call: {get_approval: {ticket: T1}}
        result: {status: approved, action: strike_note, patient: P-001, note: N-01}
    call: {strike_note: {patient: P-001, note: N-02, ticket: T1}}
    expect: {effect: deny, rules: [amendment-approval]}
