# Each of these, in web/, is served under /console/.
web_files = [
  'common/api.js',
  'common/dialog.js',
  'common/dom.js',
  'common/format.js',
  'common/icons.js',
  'common/table.js',
  'common/tabs.js',
  'common/theme.js',
  'common/timing.js',
  'common/widgets.js',
  'editor/changelog.js',
  'editor/code.js',
  'editor/completion.js',
  'editor/draft.js',
  'editor/language.js',
  'editor/outline.js',
  'editor/output.js',
  'editor/page.js',
  'editor/preview.js',
  'editor/problems.js',
  'editor/submit.js',
  'editor/suggestions.js',
  'icon.svg',
  'jobs/actions.js',
  'jobs/charts.js',
  'jobs/details.js',
  'jobs/diagnosis.js',
  'jobs/graph.js',
  'jobs/layout.js',
  'jobs/list.js',
  'jobs/log.js',
  'jobs/operators.js',
  'jobs/page.js',
  'jobs/status.js',
  'jobs/versions.js',
  'main.js',
  'parser/outcome.js',
  'parser/page.js',
  'parser/rule.js',
  'sign-in.js',
  'styles/base.css',
  'styles/editor.css',
  'styles/jobs.css',
  'styles/topics.css',
  'styles/widgets.css',
  'topics/page.js',
  'topics/records.js',
]

codemirror_files = [
  'addon/comment/comment.js',
  'addon/display/placeholder.js',
  'addon/edit/matchbrackets.js',
  'addon/hint/show-hint.css',
  'addon/hint/show-hint.js',
  'addon/runmode/runmode.js',
  'lib/codemirror.css',
  'lib/codemirror.js',
  'mode/sql/sql.js',
]

served = {
  '/': files('web/index.html'),
  '/openapi.yaml': files('../rest/openapi.yaml'),
  '/console/chart.js/chart.min.js': files(get_option('chartjs_dir') / 'chart.min.js'),
}
foreach name : web_files
  served += {'/console' / name: files('web' / name)}
endforeach
foreach name : codemirror_files
  served += {'/console/codemirror' / name: files(get_option('codemirror_dir') / name)}
endforeach

embed_command = [find_program('python3'), files('embed.py'), '@OUTPUT@']
foreach path, file : served
  embed_command += [path, file]
endforeach

app_sources += [files('console.c'), custom_target(output: 'files.c', command: embed_command)]
