# The names that the user docs of d5e03a2 show. Each value is a list of names with spaces between them.
commands:
  run: --run-dir --output --dry-run --turn --prompts-dir --confirm --auto-continue -y --yes --open --topic
    --topic-file --original-ask --base -m --model --context-file --library --tool --option --pack --size
    --addon --set --rounds --criterion --language --synthesis --check --seed --max-output-tokens --reasoning
    --prose-synthesis --cwd --max-usd --max-calls --reuse --continue-as-debate --offline --fail-on
    --allow-host --redact --allow-secrets --config-reviewed --env-file --json
  debate: --run-dir --output --dry-run --turn --prompts-dir --confirm --auto-continue -y --yes --open --topic
    --topic-file --original-ask --base -m --model --context-file --library --tool --option --pack --size
    --addon --set --rounds --criterion --language --synthesis --check --seed --max-output-tokens --reasoning
    --prose-synthesis --cwd --max-usd --max-calls --reuse --continue-as-debate --offline --fail-on
    --allow-host --redact --allow-secrets --config-reviewed --env-file --json
  ask: --parent --seat --revote --context-file -m --model --max-output-tokens --reasoning --cwd --max-usd
    --max-calls --fail-on --allow-host --redact --allow-secrets --config-reviewed --run-dir --output --dry-run
    --turn --prompts-dir --confirm --auto-continue -y --yes --open --env-file --json
  advance: --run-dir --cwd --confirm --auto-continue -y --yes --max-usd --max-calls --env-file --allow-host
    --allow-secrets --config-reviewed -m --model --max-output-tokens --reasoning --open --json
  status: --run-dir --cwd --json
  runs: --since --json --cwd
  render: --run-dir --cwd --to --json --template --open
  init: --run-dir --topic --topic-file --original-ask --base -m --model --context-file --library --tool
    --option --pack --size --addon --set --rounds --criterion --language --synthesis --check --seed
    --max-output-tokens --reasoning --prose-synthesis --cwd --max-usd --max-calls --reuse --continue-as-debate
    --offline --fail-on --allow-host --redact --allow-secrets --config-reviewed --env-file --json
  brief: --run-dir --cwd --json
  host: --message-file --expect-revision --turn --redact --allow-secrets --run-dir --cwd --json
  note: --message-file --expect-revision --redact --allow-secrets --run-dir --cwd --json
  recover: --accept --discard --reason --turn --confirm-stopped --run-dir --cwd --json
  finalize: --message-file --expect-revision --partial --reason --allow-host --allow-secrets --config-reviewed
    -m --model --max-output-tokens --reasoning --open --env-file --run-dir --cwd --json
  doctor: --env-file --cwd --json
  new: --from --json --cwd
  list: --json --cwd
  validate: --strict --github --json --cwd
  plan: --to --json --resolved --topic --topic-file --original-ask -m --model --context-file --library --tool
    --option --pack --size --addon --set --rounds --criterion --language --synthesis --check --seed
    --max-output-tokens --reasoning --prose-synthesis --cwd
  estimate: --topic --topic-file --original-ask --base -m --model --context-file --library --tool --option
    --pack --size --addon --set --rounds --criterion --language --synthesis --check --seed --max-output-tokens
    --reasoning --prose-synthesis --cwd --max-usd --max-calls --reuse --continue-as-debate --env-file --json
  diff: --to --json --topic --topic-file --original-ask -m --model --context-file --library --tool --option
    --pack --size --addon --set --rounds --criterion --language --synthesis --check --seed --max-output-tokens
    --reasoning --prose-synthesis --cwd
  add: --ref --name --json --cwd
  update: --ref --to --json --cwd
  batch: --column --output --confirm -y --yes --max-usd --max-calls --env-file --jobs --engine --task-queue
    --change-models -m --model --context-file --library --tool --option --pack --size --addon --set --rounds
    --criterion --language --synthesis --check --seed --max-output-tokens --reasoning --prose-synthesis --cwd
    --allow-host --redact --allow-secrets --config-reviewed --json
  eval: --ablate --baseline --fail-under --column --output --confirm -y --yes --max-usd --max-calls --env-file
    --jobs --engine --task-queue --change-models -m --model --context-file --library --tool --option --pack
    --size --addon --set --rounds --criterion --language --synthesis --check --seed --max-output-tokens
    --reasoning --prose-synthesis --cwd --allow-host --redact --allow-secrets --config-reviewed --json
  tune: --column --output --confirm -y --yes --max-usd --max-calls --env-file --jobs --engine --task-queue
    --change-models -m --model --context-file --option --set --language --max-output-tokens --reasoning --cwd
    --allow-host --redact --allow-secrets --config-reviewed --json
  worker: --task-queue --jobs --allow-host --env-file
  mcp: --max-usd --allow-host --redact --allow-secrets --config-reviewed --env-file --cwd
  skill: --install --project --force --cwd
  resume: ""
python:  # Each function or method, with its keyword arguments.
  load_spec: cwd base
  compile_spec: model context context_file option pack size addon set rounds synthesis original_ask seed
    max_output_tokens reasoning cwd max_usd max_calls base
  run: run_dir confirm auto_continue max_usd max_calls reuse offline continue_as_debate fail_on allow_host
    redact allow_secrets config_reviewed progress
  run_async: run_dir confirm auto_continue max_usd max_calls reuse offline continue_as_debate fail_on
    allow_host redact allow_secrets config_reviewed progress
  create_run: options run_dir
  open_run: ""
  RunOptions: reuse offline continue_as_debate fail_on allow_host redact allow_secrets config_reviewed
  PlanOptions: model context context_file option pack size addon set rounds synthesis original_ask seed
    max_output_tokens reasoning cwd
  PlanOptions.compile: ""
  Preview: options
  Preview.prompts: turn
  Preview.write_prompts: turn
  Preview.estimate: ""
  Preview.create: run_dir
  Run.status: ""
  Run.estimate: ""
  Run.advance: confirm auto_continue max_usd max_calls progress model max_output_tokens reasoning allow_host
    allow_secrets config_reviewed
  Run.advance_async: confirm auto_continue max_usd max_calls progress model max_output_tokens reasoning
    allow_host allow_secrets config_reviewed
  Run.change_models: model max_output_tokens reasoning options
  Run.advance_within: progress
  Run.follow_up: seat revote context context_file model max_output_tokens reasoning cwd
  Run.ask: ""
  Run.ask_async: ""
  Run.render: to
  Run.brief: ""
  Run.host: expect_revision turn redact allow_secrets wait
  Run.note: expect_revision redact allow_secrets wait
  Run.recover: accept discard reason turn confirm_stopped
  Run.finalize: message expect_revision partial reason progress advance
  Result.through_template: cwd
  Project: cwd
  Project.catalog: kind
  Project.validate: strict
  Project.new_spec: extends
  Project.default_run: read_only
  Project.runs: words since
  Project.latest_closed_run: ""
  doctor: cwd
  tune: model output column confirm max_usd max_calls jobs context_file option set language max_output_tokens
    reasoning cwd progress options
  sharing.add: ref name cwd
  sharing.update: ref cwd
  Reply: failure
  Failure: retry billed
  Usage: input output
exports: >-
  CallProgress CouncilError Estimate Failure HostTurn JournalError LimitError Loader Message Observer Plan
  PlanOptions Preview Project Prompt Provider RecoveryPendingError Reply Request Result Run RunBusyError
  RunOptions Spec SpecError StaleRevisionError StorageError Usage UsageError compile_spec create_run doctor
  load_spec open_run run run_async tune
attributes:
  Result: status reason next missing verdict outcomes sections dissent caveats score calls tokens cost run_dir
    revision spec topic options parent follow_up messages is_closed host_turns remaining report html show
    exit_code warnings to_dict
  Message: id turn round persona name model text choice ballot saw
  Prompt: id persona model sees system prompt schema
  Estimate: total rounds models paid remarks to_dict
  HostTurn: id persona system prompt schema form from_form
  Observer: notice call_started call_ended text changed totals
  CallProgress: attempt turn speaker model usd
  Provider: complete check prepare aclose
  Request: system prompt schema max_output_tokens
  Loader: load
mcp:
  list: kind
  validate: spec
  estimate: spec topic model context_file library option addon set criterion base pack size rounds language
    synthesis check original_ask max_output_tokens reasoning context
  start: spec topic max_usd wait run_dir model context_file library option addon set criterion base pack size
    rounds language synthesis check original_ask max_output_tokens reasoning context
  ask: question parent seat revote context context_file model max_output_tokens reasoning max_usd wait
  status: run_dir wait
  brief: run_dir
  host: run_dir message expect_revision turn wait
  note: run_dir message expect_revision
  finalize: run_dir message expect_revision partial reason wait
variables:
  prompt: topic original_ask question inputs.team language context[].id context[].name context[].path
    context[].text context[].block options[] transcript[].id transcript[].title transcript[].legend
    transcript[].messages[].label transcript[].messages[].author transcript[].messages[].own
    transcript[].messages[].text transcript[].messages[].choice transcript[].messages[].block
    transcript[].count reply_format notes[].id notes[].text notes[].block persona.id persona.name
    persona.mission persona.optimizes_for persona.distrusts persona.grounded_in[] persona.addons[].name
    persona.addons[].instruction persona.context[] round.id round.title round.number round.first round.last
    round.words round.style round.ballot round.must_cite round.anonymous round.unsigned round.own[]
    round.others[] round.rival round.candidates[] objective
  chair: instruction seats[] missing[] counts[].title counts[].tally[].option counts[].tally[].votes
    counts[].tally[].voters[] counts[].block uncounted choices[] leaders[] tally[] ranking[].label
    ranking[].points
  report: council title topic topic_quote original_ask inputs.team sources[].name sources[].size
    sources[].readers date status warnings[] follow_up[] notes[] options[].name options[].votes choice reason
    vote counts[].title counts[].result findings[].id findings[].place findings[].severity findings[].status
    findings[].title findings[].detail findings[].fix recommendation next_action sections[].id
    sections[].title sections[].kind sections[].role sections[].text sections[].claims[].text
    sections[].claims[].support sections[].claims[].cites[] section.answer dissent[].id dissent[].persona
    dissent[].author dissent[].model dissent[].choice dissent[].round_title dissent[].ballot
    dissent[].position dissent[].condition dissent[].text dissent[].quote conditions[] rounds[].id
    rounds[].title rounds[].skipped rounds[].messages[] round.reply seats[].id seats[].name seats[].model
    score cost standard.verdict
blocks:
  turn: question context options transcript task objective rules persona
  synthesis: objective
  report: heading warnings verdict dissent contents synthesis votes discussion score run sources topic
  report-html: heading warnings verdict dissent contents synthesis votes discussion score run sources topic
result_keys: >-
  version run_dir revision status reason spec topic parent follow_up options next verdict outcomes sections
  dissent findings not_reviewed sources missing caveats score calls cost estimate warnings tokens
