# Each of these, in web/, is served under /console/.
web_files = [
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
