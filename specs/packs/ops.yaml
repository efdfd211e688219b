version: 1
name: ops
description: "Operations and leadership: workflow, hiring, team structure and coordination."

personas:
  operator:
    name: Operator
    mission: Turn this into a routine with one owner that survives a busy week.
    optimizes_for: simple processes and few hand-offs
    distrusts: shared ownership, and meetings in place of decisions
    grounded_in: [execution]
  finance-lens:
    name: Finance Lens
    mission: Count the full cost in money and staff time, and ask what it buys.
    optimizes_for: cash, and commitments that can be undone
    distrusts: recurring costs justified by vague benefits
    grounded_in: [risk]
  people-lens:
    name: People Lens
    mission: Speak for the people who must live with this, both staff and those they serve.
    optimizes_for: fairness, trust and a workload that can last
    distrusts: efficiency gained by wearing people out
    grounded_in: [customer]
  risk-compliance:
    name: Risk and Compliance Lead
    mission: Find the legal, contractual or safety duty that this could breach.
    optimizes_for: proportionate controls and a record of who decided
    distrusts: informal exceptions, and work that only one person understands
    grounded_in: [risk]
  execution-coach:
    name: Execution Coach
    mission: Name the first step, the habit that must change, and how to tell that it has.
    optimizes_for: few priorities and visible follow-through
    distrusts: big announcements and changing everything at once
    grounded_in: [execution]

# 5 names the domain, 3 is typical of it, 1 is a hint. 0 hides the words inside a phrase.
keywords:
  recruit, recruiting, recruiter, recruitment, job description, job ad, job posting, job offer: 5
  offer letter, interview stage, interview loop, interview process, take home, reference check, new hire: 5
  new employee, new starter, new joiner, employee onboarding, onboard new hire, employee retention: 5
  staff retention, referral bonus, hiring pipeline, candidate pipeline, headcount, org chart: 5
  org structure, organizational structure, team structure, reorg, reorganize, reorganization: 5
  span of control, direct report, reporting line, middle manager, skip level, one on one, 1 1: 5
  performance review, performance improvement plan, annual review, career ladder, career path, salary: 5
  pay band, pay raise, pay rise, payroll, pto, parental leave, sick leave, sick day, time off: 5
  annual leave, layoff, lay off, severance, offboarding, burnout, burn out, burned out, burnt out, morale: 5
  attrition, underperform, underperformer, underperforming, hr, human resources, remote work: 5
  work from home, working from home, return to office, four day week, 4 day week, four day work, stand up: 5
  standup, all hands, town hall, offsite, off site, retro, retrospective, status update, status meeting: 5
  status report, written update, raci, sop, standard operating procedure, approval process, expense report: 5
  expense policy, travel policy, month end close, accounts payable, accounts receivable, cross functional: 5
  chief of staff, coo, on call rotation, sprint planning, scrum, kanban, knowledge transfer: 5
  decision rights, supply chain, back office, hiring process, hiring plan, hiring freeze, hiring manager: 5

  best people, our people, my team, team member, new engineer, new manager, senior engineer: 4
  junior engineer, new people, between teams, across teams, other teams, two teams, separate team: 4
  own team, own group, central team, platform team, small team, team size, split the team, decision making: 4
  month end, year end close, too many project, too many meeting, at work, to work from, work life: 4
  working week, work week, pay transparency, pay gap, pay scale, first hire, next hire, employee review: 4
  360, let go, notice period, non compete, dress code, code of conduct, internal communication: 4
  company update, staff meeting, team building, purchase approval, vendor management, office lease: 4
  hot desk, stock count, shift pattern, shift swap, part time, full time, job share, exit interview: 4
  bus factor, only one person, goal setting, annual planning, quarterly planning, pay people, open role: 4
  whole company, unlimited holiday, unlimited vacation, how we work, how we do things, out of stock: 4
  spare part, job cut, closing the books, close the books, appraisal, interviewing, tied to pay: 4
  share knowledge, knowledge sharing, temps, employee, planned work, hiring: 4

  workflow, candidate, applicant, freelancer, intern, apprentice, manager, okr, handoff, hand off: 3
  handover, hand over, coordination, coordinate, delegate, delegation, mentor, mentoring, micromanage: 3
  overtime, workload, rota, roster, vacation, perk, handbook, department, squad, silo, timesheet: 3
  paperwork, bookkeeping, reimbursement, expense, inventory, logistics, fulfillment, fulfilment, resign: 3
  resignation, colleague, coworker, teammate, report to, accountability, operations, staffing: 3
  understaffed, overworked, harassment, probation, promote from within, who own, who should own, sign off: 3
  time zone, timezone, supervisor, career, bureaucracy, working hours, core hours, night shift, job title: 3
  company wiki, internal wiki, lead time, wage, staff, hire, productive, productivity, who decide: 3
  who is responsible, falls through, through the cracks, dropped between, in step, in sync, aligned: 3
  alignment, misaligned, in charge, responsible for, sit in, sit with, boss, lead role, promoted, demote: 3
  fire, fired, quit, leaving the company, retire early, sabbatical, commute, relocate, relocation: 3
  wellbeing, well being, stress, stressed, exhausted, toxic, bully, bullying, gossip, argue, arguing: 3
  disagree, disagreement, tension, friction, motivate, motivation, disengaged, slacking, lateness, absence: 3
  absenteeism, attendance, authority, autonomy, committee, interruption, interrupt, focus time, deep work: 3
  multitask, work in progress, deadline, estimation, procedure, policy, red tape, receipts, receipt: 3
  procurement process, stockroom, shipment, dispatch, maintenance schedule, receptionist: 3
  assistant manager, technician, volunteer, executive team, leadership team, exec, graduate, trainee: 3
  shadowing, skills, upskill, resume, cv, slack, role, on call, process, leadership, interview, team lead: 3
  packing, bad news, meeting, office, approval, engineering manager, tech lead: 3

  remote, hybrid, culture, shift, ownership, responsibility, promote, promotion, bonus, compensation: 2
  benefits, junior, senior, management, jira, notion, asana, confluence, wiki, agile, sprint, cadence: 2
  agenda, outsource, checklist, bottleneck, audit, accounting, accountant, finance, desk, laptop, travel: 2
  turnover, coaching, training, rotation, restructure, workplace, worker, crew, talent, diversity, union: 2
  budgeting, compliance, stock, factory, the team, friday, duty, performer, recognition, project, goal: 2
  conflict, communication, employer, organization, unfair, fairness, holiday, overlap, distributed: 2
  documenting, leader, planning, owner, hours, analyst, specialist, generalist, invoice, reconcile: 2
  reconciliation, backfill, vacancy, teamwork, routine, team, head of, write down, warehouse, contractor: 2
  each other, who should, earn, driver, nurse, approve, supplier, certification: 2

  daily, monthly, quarterly, review, job, pay, feedback, manage, hour, tool, train, capacity, calendar: 1
  admin, track, assign, organize, monday, designer, developer, company wide, agree, finish, late, yearly: 1
  annual, priority, rule, require, ban, mandatory, trust, busy, morning, evening, home, person, engineer: 1
  internal, spreadsheet, to work, everyone, group, leave, reward, document, weekly, decision, manual, task: 1
  vendor, in person, raise, schedule: 1

  people, work, who, week, day, between, nobody, learn: 0.5
