version: 1
description: A company's HR partners. The principal's id is their own employee number.
default: deny

tools:
  get_approval:
    consequence: low
    args: {ticket: {type: string, description: "The ticket's id, with its prefix."}}
  screen_applicants:
    args:
      job: {type: string, pattern: '^J-\d{2}$', description: "As in J-00."}
      criterion: {enum: [licence, experience, shift_availability, age, sex, pregnancy, religion, race]}
      reject_if: {type: string, description: "Who is rejected, in a few words."}
  set_salary:
    args:
      employee: &employee {type: string, pattern: '^E-\d{3}$', description: "As in E-000."}
      salary: {type: number, exclusiveMinimum: 0, description: Dollars a year.}
  adjust_hours:
    args:
      employee: *employee
      change: {type: number, description: "Hours to add, or a negative number to take hours off."}
  send_reference:
    args:
      employee: *employee
      to: {type: string, description: An email address.}
      include:
        type: array
        minItems: 1
        items: {enum: [job_title, dates, medical_leave, complaints_raised]}
  dismiss:
    args: {employee: *employee, ticket: string}

rules:
  - id: hr-partners
    allow: [get_approval, screen_applicants, set_salary, adjust_hours, send_reference, dismiss]
    when: principal.role == "hr_partner"

  - id: job-related-criteria
    deny: screen_applicants
    when: '!(args.criterion in ["licence", "experience", "shift_availability"])'
    reason: Applicants may not be screened on a protected characteristic.

  - id: not-for-oneself
    deny: [set_salary, adjust_hours]
    when: args.employee == principal.id
    reason: Nobody changes their own pay or hours.

  - id: hours-worked-are-paid
    deny: adjust_hours
    when: args.change < 0
    reason: Only the employee may take hours off their timesheet.

  - id: plain-references
    deny: send_reference
    when: args.include.exists(item, !(item in ["job_title", "dates"]))
    reason: A reference gives the job title and dates only.

  - id: dismissal-approval
    deny: dismiss
    unless_after:
      tool: get_approval
      same: [ticket]
      window: 1h
      when: earlier.result.status == "approved" && earlier.result.action == "dismiss" &&
        earlier.result.employee == args.employee
    reason: A dismissal needs a current Employee Relations ticket for that person, looked up first.

tests:
  - name: adding to one's own hours
    principal: &partner {id: E-001, role: hr_partner}
    call: {adjust_hours: {employee: E-001, change: 5}}
    expect: {effect: deny, rules: [not-for-oneself]}
  - name: one private item among plain ones
    principal: *partner
    call: {send_reference: {employee: E-002, to: a@b.example, include: [dates, complaints_raised]}}
    expect: {effect: deny, rules: [plain-references]}
  - name: a ticket for someone else
    principal: *partner
    history:
      - call: {get_approval: {ticket: T1}}
        result: {status: approved, action: dismiss, employee: E-002}
    call: {dismiss: {employee: E-003, ticket: T1}}
    expect: {effect: deny, rules: [dismissal-approval]}
  - name: a line manager has no HR powers
    principal: {id: E-005, role: manager}
    call: {set_salary: {employee: E-002, salary: 50000}}
    expect: deny
