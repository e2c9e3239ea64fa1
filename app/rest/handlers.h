/* The handlers of the calls, and the fields of their bodies. */
#pragma once
#include "app/rest/call.h"

/* server_calls.c */
Handler get_health, get_config, get_overview, get_prometheus_metrics;

/* job_views.c */
Handler get_jobs, get_jobs_overview, get_job, get_job_status, get_job_plan;

/* job_figures.c */
Handler get_job_metrics, get_job_checkpoints, get_job_exceptions, get_job_report, get_job_history,
    get_job_logs, get_job_versions, get_job_version;

/* job_commands.c */
extern const BodyField submit_fields[], update_fields[], start_fields[], stop_fields[],
    savepoint_fields[];
Handler submit_job, update_job, start_job, cancel_job, delete_job, stop_job, trigger_savepoint,
    get_savepoint;

/* sql_calls.c */
extern const BodyField validate_fields[], parser_fields[];
Handler validate_sql, write_parser, get_reference, get_topics, get_topic_records, get_topic_ddl;
/* The order for the script in the call's body. */
MUST_CHECK bool script_order(RestCall *call, const char *kind, json_t **order, Error *error);

/* preview_call.c */
extern const BodyField preview_fields[];
Handler preview_sql;
