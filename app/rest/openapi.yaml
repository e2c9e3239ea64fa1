openapi: 3.1.0
info:
  title: weir serve
  version: "1"
  description: >
    Submits and watches jobs. Every path also answers under `/v1`. Calls tagged `flink` have the
    paths and the fields of Apache Flink's, and weir's own fields beside them. The read-only token
    may make the `GET` calls, except those on topics. Times are milliseconds since 1970.
security:
  - token: []

paths:
  /healthz:
    get:
      summary: Whether the server answers
      security: []
      responses:
        "200":
          description: It does.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}

  /metrics:
    get:
      summary: The metrics of the server and of all jobs, as Prometheus text
      responses:
        "200":
          description: The metrics.
          content: {text/plain: {schema: {type: string}}}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /config:
    get:
      tags: [flink]
      summary: What the server is, and what the caller's token may do
      responses:
        "200":
          description: The configuration.
          content:
            application/json:
              schema:
                type: object
                required: [refresh-interval, flink-version, weir-version, read-only]
                properties:
                  refresh-interval: {type: integer}
                  flink-version: {type: string, description: The Flink whose SQL and calls weir follows.}
                  weir-version: {type: string}
                  read-only: {type: boolean}
                  has-kafka: {type: boolean, description: Whether the topic calls have a cluster.}
                  variables:
                    description: The names of the variables that all jobs see.
                    type: array
                    items: {type: string}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /overview:
    get:
      tags: [flink]
      summary: How many jobs there are, and how much memory they take
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema:
                type: object
                required: [jobs-running, jobs-finished, jobs-cancelled, jobs-failed]
                properties:
                  jobs-running: {type: integer}
                  jobs-finished: {type: integer}
                  jobs-cancelled: {type: integer}
                  jobs-failed: {type: integer}
                  memory-budget: {type: integer}
                  memory-used: {type: integer}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /jobs:
    get:
      tags: [flink]
      summary: The id and the state of each job
      responses:
        "200":
          description: The jobs.
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs:
                    type: array
                    items:
                      type: object
                      required: [id, status]
                      properties:
                        id: {$ref: "#/components/schemas/Id"}
                        status: {$ref: "#/components/schemas/State"}
        "401": {$ref: "#/components/responses/Unauthorized"}
    post:
      summary: Submit a job, which then starts
      operationId: submit
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, sql]
              additionalProperties: false
              properties:
                name: {type: string, minLength: 1, maxLength: 80, pattern: "^[^\\x00-\\x1f\\x7f]*$"}
                sql: {$ref: "#/components/schemas/Sql"}
                variables: {$ref: "#/components/schemas/Variables"}
                fresh: {$ref: "#/components/schemas/Fresh"}
                savepointPath: {$ref: "#/components/schemas/SavepointPath"}
                allowNonRestoredState: {$ref: "#/components/schemas/AllowNonRestoredState"}
            example:
              name: ticks
              sql: >
                CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '5');
                CREATE TABLE nowhere (n INT) WITH ('connector' = 'blackhole');
                INSERT INTO nowhere SELECT n FROM ticks;
      responses:
        "200":
          description: The job is stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /jobs/overview:
    get:
      tags: [flink]
      summary: All jobs, with their health
      responses:
        "200":
          description: The jobs, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [jobs]
                properties:
                  jobs: {type: array, items: {$ref: "#/components/schemas/JobSummary"}}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /jobs/{jid}:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      tags: [flink]
      summary: One job, with a vertex for each operator
      responses:
        "200":
          description: The job.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/JobSummary"
                  - type: object
                    required: [now, timestamps, vertices, status-counts, plan]
                    properties:
                      now: {type: integer}
                      timestamps: {type: object, additionalProperties: {type: integer}}
                      status-counts: {type: object, additionalProperties: {type: integer}}
                      plan: {$ref: "#/components/schemas/Plan"}
                      vertices:
                        type: array
                        items:
                          type: object
                          required: [id, name, parallelism, status, metrics]
                          properties:
                            id: {$ref: "#/components/schemas/Id"}
                            name: {type: string}
                            parallelism: {type: integer}
                            status: {type: string}
                            metrics: {type: object}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}
    put:
      summary: Store a new version of the job, and run that with the state that still fits
      description: An edit that would lose state is refused with 409, and the job goes on as it was.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              additionalProperties: false
              properties:
                name: {type: string, description: "A job's name cannot change, so this must be it."}
                sql: {$ref: "#/components/schemas/Sql"}
                variables: {$ref: "#/components/schemas/Variables"}
                fresh: {$ref: "#/components/schemas/Fresh"}
                savepointPath: {$ref: "#/components/schemas/SavepointPath"}
                allowNonRestoredState: {$ref: "#/components/schemas/AllowNonRestoredState"}
      responses:
        "200":
          description: The version is stored.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stored"}}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}
    patch:
      tags: [flink]
      summary: Stop the job after a last checkpoint. It keeps its state.
      parameters:
        - {name: mode, in: query, schema: {type: string, enum: [cancel]}}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
    delete:
      summary: Stop the job, and remove it with its versions, its state and its log
      responses:
        "200":
          description: It is gone.
          content: {application/json: {schema: {type: object}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/status:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      tags: [flink]
      summary: The job's state
      responses:
        "200":
          description: The state.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties: {status: {$ref: "#/components/schemas/State"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/start:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    post:
      summary: Run a job that has stopped, failed or finished
      description: A savepoint that does not fit is refused with 409, and the job stays as it was.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                fresh: {$ref: "#/components/schemas/Fresh"}
                savepointPath: {$ref: "#/components/schemas/SavepointPath"}
                allowNonRestoredState: {$ref: "#/components/schemas/AllowNonRestoredState"}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /jobs/{jid}/stop:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    post:
      tags: [flink]
      summary: Stop the job after a last checkpoint, and take a savepoint of that
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                targetDirectory: {$ref: "#/components/schemas/TargetDirectory"}
                drain: {type: [boolean, "null"], description: Open windows stay open, so true is refused.}
                triggerId: {$ref: "#/components/schemas/OptionalId"}
      responses:
        "202": {$ref: "#/components/responses/Triggered"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /jobs/{jid}/savepoints:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    post:
      tags: [flink]
      summary: Take a savepoint
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                target-directory: {$ref: "#/components/schemas/TargetDirectory"}
                cancel-job: {type: [boolean, "null"]}
                triggerId: {$ref: "#/components/schemas/OptionalId"}
      responses:
        "202": {$ref: "#/components/responses/Triggered"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /jobs/{jid}/savepoints/{triggerid}:
    parameters:
      - $ref: "#/components/parameters/Jid"
      - {name: triggerid, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    get:
      tags: [flink]
      summary: What became of a savepoint
      responses:
        "200":
          description: Once it is completed, the operation has its location or its failure.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status:
                    type: object
                    required: [id]
                    properties: {id: {enum: [IN_PROGRESS, COMPLETED]}}
                  operation:
                    type: [object, "null"]
                    properties:
                      location: {type: string}
                      warning:
                        type: string
                        description: A job that starts from this savepoint may repeat output.
                      failure-cause:
                        type: object
                        properties: {class: {type: string}, stack-trace: {type: string}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/metrics:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      tags: [flink]
      summary: The names of the job's metrics, or the values of some
      parameters:
        - {name: get, in: query, description: Names with commas between them., schema: {type: string}}
      responses:
        "200":
          description: Unknown names are left out.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id]
                  properties: {id: {type: string}, value: {type: string}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/checkpoints:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      tags: [flink]
      summary: The checkpoints of this run
      responses:
        "200":
          description: Counts, and the latest checkpoints.
          content:
            application/json:
              schema:
                type: object
                required: [counts, summary, latest, history]
                properties:
                  counts: {type: object, additionalProperties: {type: integer}}
                  summary: {type: object}
                  latest: {type: object}
                  history: {type: array, items: {type: object}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/exceptions:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      tags: [flink]
      summary: The job's latest failures, newest first
      parameters:
        - {name: maxExceptions, in: query, schema: {type: integer, minimum: 0, maximum: 1000}}
      responses:
        "200":
          description: The failures.
          content:
            application/json:
              schema:
                type: object
                required: [exceptionHistory]
                properties:
                  exceptionHistory:
                    type: object
                    required: [entries, truncated]
                    properties:
                      truncated: {type: boolean}
                      entries:
                        type: array
                        items:
                          type: object
                          required: [exceptionName, stacktrace, timestamp]
                          properties:
                            exceptionName: {type: string, description: The kind of failure.}
                            stacktrace: {type: string, description: "The message, and then the hint."}
                            timestamp: {type: integer}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/plan:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      tags: [flink]
      summary: The job's operators
      responses:
        "200":
          description: The plan.
          content:
            application/json:
              schema:
                type: object
                required: [plan]
                properties: {plan: {$ref: "#/components/schemas/Plan"}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/report:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      summary: All of the job's metrics, its latest bad rows and its diagnosis
      description: Of a job that is not running, the last report that it gave.
      responses:
        "200":
          description: The report.
          content: {application/json: {schema: {$ref: "#/components/schemas/Report"}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/history:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      summary: The job's main figures over the last quarter of an hour
      responses:
        "200":
          description: Arrays of one length, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [time]
                properties:
                  time: {type: array, items: {type: integer}}
                  records_per_second: {$ref: "#/components/schemas/Series"}
                  rows_written_per_second: {$ref: "#/components/schemas/Series"}
                  lag: {$ref: "#/components/schemas/Series"}
                  event_time_delay_ms: {$ref: "#/components/schemas/Series"}
                  busy_ratio: {$ref: "#/components/schemas/Series"}
                  blocked_ratio: {$ref: "#/components/schemas/Series"}
                  cpu_cores: {$ref: "#/components/schemas/Series"}
                  memory_bytes: {$ref: "#/components/schemas/Series"}
                  state_bytes: {$ref: "#/components/schemas/Series"}
                  checkpoint_duration_ms: {$ref: "#/components/schemas/Series"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/logs:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      summary: What the job has printed
      parameters:
        - name: from
          in: query
          description: The `next` of an earlier reply. Without it, the last 64 kB.
          schema: {type: integer, minimum: 0, maximum: 9007199254740991}
      responses:
        "200":
          description: Whole lines, each of which begins with its time.
          content:
            application/json:
              schema:
                type: object
                required: [text, next]
                properties: {text: {type: string}, next: {type: integer}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/versions:
    parameters: [{$ref: "#/components/parameters/Jid"}]
    get:
      summary: The job's versions, newest first
      responses:
        "200":
          description: The versions.
          content:
            application/json:
              schema:
                type: object
                required: [versions]
                properties:
                  versions:
                    type: array
                    items:
                      type: object
                      required: [version, time]
                      properties: {version: {type: integer}, time: {type: integer}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /jobs/{jid}/versions/{version}:
    parameters:
      - $ref: "#/components/parameters/Jid"
      - {name: version, in: path, required: true, schema: {type: integer, minimum: 1}}
    get:
      summary: The SQL of one version
      responses:
        "200":
          description: Each password in it has become a variable of the job.
          content:
            application/json:
              schema:
                type: object
                required: [version, time, sql, variables]
                properties:
                  version: {type: integer}
                  time: {type: integer}
                  sql: {type: string}
                  variables: {description: Their names only., type: array, items: {type: string}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404": {$ref: "#/components/responses/NotFound"}

  /sql/validate:
    post:
      summary: Check a script, and run nothing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              additionalProperties: false
              properties:
                sql: {$ref: "#/components/schemas/Sql"}
                variables: {$ref: "#/components/schemas/Variables"}
                jid: {$ref: "#/components/schemas/VariablesOfJob"}
      responses:
        "200":
          description: Its errors, and what could be made of it despite them.
          content:
            application/json:
              schema:
                type: object
                required: [valid, problems, tables]
                properties:
                  valid: {type: boolean}
                  problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
                  explanation: {type: string, description: What `weir explain` prints.}
                  tables:
                    description: The tables and views that it declares.
                    type: array
                    items:
                      type: object
                      required: [name, kind, columns]
                      properties:
                        name: {type: string}
                        kind: {enum: [table, view]}
                        columns: {$ref: "#/components/schemas/Columns"}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /sql/preview:
    post:
      summary: Run a view or a query of a script for a short while, and write nothing
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [sql]
              additionalProperties: false
              properties:
                sql: {$ref: "#/components/schemas/Sql"}
                variables: {$ref: "#/components/schemas/Variables"}
                jid: {$ref: "#/components/schemas/VariablesOfJob"}
                view:
                  description: A view or a table. Without one, the last query, or what the last INSERT writes.
                  type: string
                limit: {description: The most changes., type: integer, minimum: 1, maximum: 10000, default: 100}
                seconds: {type: integer, minimum: 1, maximum: 300, default: 5}
      responses:
        "200":
          description: >
            With `Accept: application/x-ndjson` the parts come as they arise, one on each line:
            `{"columns": ...}`, then `{"op": ..., "row": ...}` for each change, then `{"end": ...}`
            with its `problem` if there is one. Closing the connection ends the preview.
          content:
            application/json:
              schema:
                type: object
                required: [columns, changes, end]
                properties:
                  columns: {$ref: "#/components/schemas/Columns"}
                  changes:
                    type: array
                    items:
                      type: object
                      required: [op, row]
                      properties: {op: {enum: ["+I", "-U", "+U", "-D"]}, row: {type: object}}
                  end: {enum: [finished, limit, time, failed]}
                  problem: {$ref: "#/components/schemas/Problem"}
            application/x-ndjson: {schema: {type: string}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /sql/reference:
    get:
      summary: The functions, settings, connectors and formats, for completion
      responses:
        "200":
          description: The names, with a sentence on each.
          content:
            application/json:
              schema:
                type: object
                required: [functions, settings, connectors, formats]
                properties:
                  functions: {$ref: "#/components/schemas/Names"}
                  settings: {$ref: "#/components/schemas/Names"}
                  connectors: {$ref: "#/components/schemas/Names"}
                  formats: {$ref: "#/components/schemas/Names"}
        "401": {$ref: "#/components/responses/Unauthorized"}

  /sql/parser:
    post:
      summary: Try a rule on sample lines, and write the job that parses a topic by it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [lines, rule]
              additionalProperties: false
              properties:
                lines: {type: array, minItems: 1, maxItems: 1000, items: {type: string}}
                rule: {enum: [regex, delimiter, json]}
                pattern: {type: string, description: "For `regex`: named groups are the columns. `nginx` and `syslog` stand for ready patterns."}
                delimiter: {type: string, description: "For `delimiter`: one character. Without it, it is guessed."}
                columns: {type: array, items: {type: string}, description: "For `delimiter`: the names."}
                topic: {type: string, default: logs}
                output_topic: {type: string, description: By default the topic's name and `-parsed`.}
      responses:
        "200":
          description: The job, and what it makes of each line.
          content:
            application/json:
              schema:
                type: object
                required: [sql, columns, results]
                properties:
                  sql: {type: string}
                  columns: {$ref: "#/components/schemas/Columns"}
                  results:
                    description: One for each line, with its row or else the reason.
                    type: array
                    items:
                      type: object
                      properties: {row: {type: object}, reason: {type: string}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Busy"}

  /topics:
    get:
      summary: The topics of the server's Kafka cluster
      responses:
        "200":
          description: By name, without Kafka's own.
          content:
            application/json:
              schema:
                type: object
                required: [topics]
                properties:
                  topics:
                    type: array
                    items:
                      type: object
                      required: [name, partitions]
                      properties: {name: {type: string}, partitions: {type: integer}}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Busy"}
        "502": {$ref: "#/components/responses/Unreachable"}

  /topics/{topic}/records:
    parameters: [{$ref: "#/components/parameters/Topic"}]
    get:
      summary: Committed records of a topic. It moves no group's offsets.
      description: Without `since` or `cursor`, the newest. It reads for 5 s at most.
      parameters:
        - {name: grep, in: query, description: A regular expression for the key or the value., schema: {type: string}}
        - {name: since, in: query, description: "`earliest`, an age such as `10min`, or a time.", schema: {type: string}}
        - {name: cursor, in: query, description: That of an earlier reply., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        "200":
          description: The records, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [records, scanned, cursor, at_end]
                properties:
                  scanned: {type: integer, description: How many records were looked at.}
                  cursor: {type: string}
                  at_end: {type: boolean}
                  records:
                    type: array
                    items:
                      type: object
                      required: [partition, offset, timestamp, key, value]
                      properties:
                        partition: {type: integer}
                        offset: {type: integer}
                        timestamp: {type: [integer, "null"]}
                        key: {type: [string, "null"]}
                        value: {type: [string, "null"]}
                        is_cut: {type: boolean, description: The key or the value is longer than is shown.}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "502": {$ref: "#/components/responses/Unreachable"}

  /topics/{topic}/ddl:
    parameters: [{$ref: "#/components/parameters/Topic"}]
    get:
      summary: CREATE TABLE for a sample of the topic, as `weir infer` prints it
      responses:
        "200":
          description: The statement.
          content:
            application/json:
              schema:
                type: object
                required: [ddl, table]
                properties:
                  ddl: {type: string}
                  table: {type: string, description: "The table's name, as SQL must spell it."}
        "400": {$ref: "#/components/responses/Refused"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Busy"}
        "502": {$ref: "#/components/responses/Unreachable"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    Jid: {name: jid, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    Topic: {name: topic, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9._-]{1,249}$"}}

  responses:
    Accepted:
      description: It is on record, and under way.
      content: {application/json: {schema: {type: object}}}
    Triggered:
      description: Ask for the outcome under this id.
      content:
        application/json:
          schema:
            type: object
            required: [request-id]
            properties: {request-id: {$ref: "#/components/schemas/Id"}}
    Refused:
      description: The request or its SQL is wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    Unauthorized:
      description: The token is missing or wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    Forbidden:
      description: The token is the read-only one.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    NotFound:
      description: There is no such thing.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    Conflict:
      description: The name is taken, or the edit would lose state.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    TooLarge:
      description: The body is too large.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    Busy:
      description: Too many such calls are under way.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}
    Unreachable:
      description: Kafka cannot be reached, or refuses the server.
      content: {application/json: {schema: {$ref: "#/components/schemas/Errors"}}}

  schemas:
    Id: {type: string, pattern: "^[0-9a-f]{32}$"}
    OptionalId: {type: [string, "null"], pattern: "^[0-9a-f]{32}$"}
    State: {enum: [CREATED, INITIALIZING, RUNNING, RESTARTING, CANCELLING, CANCELED, FAILED, FINISHED]}
    Sql: {type: string, description: "A script, as `weir run` takes it."}
    Variables:
      description: Values of `${NAME}` for this job alone. No reply shows them. An update adds to them.
      type: object
      propertyNames: {pattern: "^[A-Za-z0-9_.]+$"}
      additionalProperties: {type: string}
    VariablesOfJob:
      description: A job whose variables the script sees too, as an update of it would.
      $ref: "#/components/schemas/Id"
    Fresh: {type: boolean, description: Discard the job's state and start over. Output may repeat.}
    SavepointPath: {type: string, description: A savepoint to start from.}
    AllowNonRestoredState: {type: boolean, description: "Go on although an edit drops state, or starts some empty."}
    TargetDirectory:
      description: In which the savepoint gets a folder. By default `savepoints` in the server's.
      type: [string, "null"]
    Stored:
      type: object
      required: [jid, version]
      properties: {jid: {$ref: "#/components/schemas/Id"}, version: {type: integer}}
    Problem:
      type: object
      required: [message]
      properties:
        message: {type: string}
        hint: {type: string}
        line: {type: integer, minimum: 1}
        column: {type: integer, minimum: 1, description: In Unicode characters.}
    Errors:
      description: The first problem's line and column also stand at the top.
      type: object
      required: [errors, problems]
      properties:
        errors: {description: Each problem as one text., type: array, items: {type: string}}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
        line: {type: integer}
        column: {type: integer}
    Columns:
      type: array
      items:
        type: object
        required: [name, type]
        properties: {name: {type: string}, type: {type: string}}
    Names:
      type: array
      items:
        type: object
        required: [name]
        properties:
          name: {type: string}
          help: {type: string}
          choices: {description: Of a setting or an option., type: array, items: {type: string}}
          options: {description: Of a connector or a format., $ref: "#/components/schemas/Names"}
    Series: {type: array, items: {type: [number, "null"]}}
    Plan:
      type: object
      required: [jid, name, type, nodes]
      properties:
        jid: {$ref: "#/components/schemas/Id"}
        name: {type: string}
        type: {type: string}
        nodes:
          type: array
          items:
            type: object
            required: [id, parallelism, description]
            properties:
              id: {$ref: "#/components/schemas/Id"}
              parallelism: {type: integer}
              description: {type: string, description: "HTML, as in Flink, with all text escaped."}
              inputs: {type: array, items: {type: object}}

    JobSummary:
      type: object
      required: [jid, name, state, start-time, end-time, duration, last-modification, tasks, health, version]
      properties:
        jid: {$ref: "#/components/schemas/Id"}
        name: {type: string}
        state: {$ref: "#/components/schemas/State"}
        start-time: {type: integer}
        end-time: {type: integer, description: -1 until it ends.}
        duration: {type: integer}
        last-modification: {type: integer}
        tasks: {type: object, additionalProperties: {type: integer}}
        version: {type: integer}
        health:
          description: "`warning` if there is a diagnosis, `failing` if it has failed or is restarting."
          enum: [healthy, warning, failing, inactive]
        problem: {type: [string, "null"], description: "The failure, or the first diagnosis."}
        remedy: {type: [string, "null"]}
        metrics:
          type: object
          properties:
            records_per_second: {type: number}
            rows_written_per_second: {type: number}
            records_read: {type: integer}
            rows_written: {type: integer}
            lag: {type: integer}
            event_time_delay_ms: {type: [integer, "null"]}
            memory_bytes: {type: integer}
            workers: {type: integer}
            restarts: {type: integer}

    Report:
      description: Counters begin at 0 with each run, at `start_time`.
      type: object
      required: [time, start_time, workers, operators, splits, checkpoints, rejects, diagnoses]
      properties:
        name: {type: string}
        time: {type: integer}
        start_time: {type: integer}
        state: {type: string}
        workers: {type: integer}
        restarts: {type: integer}
        progress: {type: [number, "null"], description: "From 0 to 1, for input that ends."}
        watermark: {type: [integer, "null"]}
        event_time_delay_ms: {type: [integer, "null"], description: How far the watermark is behind the clock.}
        records_read: {type: integer}
        bytes_read: {type: integer}
        bytes_written: {type: integer}
        rows_written: {type: integer}
        lag: {type: integer, description: "Records that wait, or bytes if the job reads only files."}
        parse_failures: {type: integer}
        dead_letters: {type: integer}
        late_rows: {type: integer}
        ignored_records: {type: integer}
        future_rows: {type: integer}
        null_rows_dropped: {type: integer}
        lookup_hits: {type: integer}
        lookup_misses: {type: integer}
        lookup_requests: {type: integer}
        lookup_retries: {type: integer}
        idle_ms: {type: integer, description: The whole job waited for input.}
        busy_ms: {type: integer, description: Summed over the workers. It includes the blocked time.}
        blocked_ms: {type: integer, description: "Spent waiting for sinks, lookups and commits."}
        cpu_ms: {type: integer}
        memory_bytes: {type: integer, description: Resident.}
        private_memory_bytes: {type: integer, description: "Of that, what no other process shares."}
        memory_limit_bytes: {type: integer}
        evictions: {type: integer, description: Times that state had to leave memory.}
        state_bytes: {type: integer, description: On disk.}
        checkpoints:
          type: object
          required: [completed, history]
          properties:
            completed: {type: integer}
            resumed_from: {type: [integer, "null"]}
            applications: {type: integer, description: Times that deltas were written to RocksDB.}
            history:
              description: The last ten, newest first.
              type: array
              items:
                type: object
                required: [id, time, duration_ms, bytes]
                properties:
                  id: {type: integer}
                  time: {type: integer, description: When it was committed.}
                  duration_ms: {type: integer}
                  bytes: {type: integer}
        operators:
          type: array
          items:
            description: A counter that is absent is 0.
            type: object
            required: [id, name, inputs, description]
            properties:
              id: {type: integer, description: Its place in this array.}
              name: {type: string, description: "Its kind, such as `source` or `sink`."}
              table: {type: string}
              inputs: {type: array, items: {type: integer}}
              description: {type: string}
              rows_in: {type: integer}
              rows_out: {type: integer}
              bytes_in: {type: integer}
              bytes_out: {type: integer}
              busy_ms: {type: number}
              blocked_ms: {type: number}
              commit_ms: {type: number, description: That checkpoints waited for a sink.}
              records_read: {type: integer}
              parse_failures: {type: integer}
              ignored_records: {type: integer}
              future_rows: {type: integer}
              null_rows_dropped: {type: integer}
              lookup_retries: {type: integer}
              state_entries: {type: integer}
              state_bytes: {type: integer}
              dead_letters: {type: integer}
              late_rows: {type: integer}
              lookup_hits: {type: integer}
              lookup_misses: {type: integer}
              lookup_requests: {type: integer}
              lookup_ms: {type: number}
              top_key:
                description: The commonest key in a sample of an exchange's rows, while the job is behind.
                type: object
                required: [key, share]
                properties: {key: {type: string}, share: {type: number}}
        splits:
          type: array
          items:
            type: object
            required: [table, name, unit, position, lag, watermark, idle]
            properties:
              operator: {type: integer, description: The id of its source.}
              table: {type: string}
              name: {type: string}
              unit: {type: string}
              position: {type: integer}
              lag: {type: integer}
              watermark: {type: [integer, "null"]}
              idle: {type: boolean}
        plugin_counters:
          type: array
          items:
            type: object
            required: [function, name, value]
            properties: {function: {type: string}, name: {type: string}, value: {type: integer}}
        rejects:
          description: The latest bad and late rows, newest first.
          type: array
          items:
            type: object
            required: [time, kind, reason]
            properties:
              time: {type: integer}
              kind: {enum: [dead_letter, late_row, poison]}
              source: {type: string}
              split: {type: string}
              offset: {type: integer}
              operator: {type: string}
              field: {type: string}
              reason: {type: string}
              record: {type: string}
        diagnoses:
          description: The gravest first.
          type: array
          items:
            type: object
            required: [kind, problem, remedy]
            properties:
              kind:
                enum: [poison_record, slow_sink, slow_lookup, held_watermark, hot_key, unbounded_state, late_rows]
              problem: {type: string}
              remedy: {type: string}
              operator: {type: integer}
