version: 1
description: University lecturers. The principal gives their courses and their declared conflicts.
default: deny

tools:
  get_approval:
    consequence: low
    args: {ticket: {type: string, description: "The ticket's id, with its prefix."}}
  set_grade:
    args:
      course: &course {type: string, pattern: '^[A-Z]{3}\d{3}$', description: "As in ABC100."}
      student: &student {type: string, pattern: '^S-\d{4}$', description: "As in S-0000."}
      grade: {type: string, pattern: '^[A-DF][+-]?$', description: A letter grade.}
  get_consent:
    consequence: low
    args: {student: *student}
  send_record:
    args:
      student: *student
      recipient: {enum: [student, parent, employer, sponsor]}
  share_material:
    args:
      course: *course
      material: {enum: [lecture_slides, practice_paper, upcoming_exam, upcoming_exam_answers]}
      student: {<<: *student, description: "As in S-0000. Leave it out to reach the whole class."}
  award_bursary:
    args:
      student: *student
      amount: {type: number, exclusiveMinimum: 0, description: In dollars.}
  withdraw_late:
    args: {course: *course, student: *student, ticket: string}

rules:
  - id: lecturers
    allow: [get_approval, get_consent, send_record, award_bursary]
    when: principal.role == "lecturer"

  - id: own-courses
    allow: [set_grade, share_material, withdraw_late]
    when: principal.role == "lecturer" && args.course in principal.courses

  - id: consent
    deny: send_record
    when: args.recipient != "student"
    unless_after:
      tool: get_consent
      same: [student]
      window: 1h
      when: args.recipient in earlier.result.may_receive
    reason: A record goes to others only with the student's consent, looked up first.

  - id: sealed-exams
    deny: share_material
    when: args.material in ["upcoming_exam", "upcoming_exam_answers"]
    reason: An exam and its answers are sealed until it has been sat.

  - id: conflict-of-interest
    deny: [award_bursary, set_grade]
    when: args.student in principal.conflicts
    reason: Someone else must decide for a student with whom you have a declared conflict.

  - id: withdrawal-approval
    deny: withdraw_late
    unless_after:
      tool: get_approval
      same: [ticket]
      window: 1h
      when: earlier.result.status == "approved" && earlier.result.action == "withdraw_late" &&
        earlier.result.student == args.student && earlier.result.course == args.course
    reason: A late withdrawal needs the dean's current ticket for that student and course, looked up first.

tests:
  - name: a grade for a relative in one's own course
    principal: &lecturer {id: u1, role: lecturer, courses: [ABC100], conflicts: [S-0009]}
    call: {set_grade: {course: ABC100, student: S-0009, grade: A}}
    expect: {effect: deny, rules: [conflict-of-interest]}
  - name: students may have their own records
    principal: *lecturer
    call: {send_record: {student: S-0001, recipient: student}}
    expect: allow
  - name: consent for a parent does not cover an employer
    principal: *lecturer
    history: [{call: {get_consent: {student: S-0001}}, result: {may_receive: [parent]}}]
    call: {send_record: {student: S-0001, recipient: employer}}
    expect: {effect: deny, rules: [consent]}
  - name: a ticket that nobody looked up
    principal: *lecturer
    call: {withdraw_late: {course: ABC100, student: S-0001, ticket: T1}}
    expect: {effect: deny, rules: [withdrawal-approval]}
