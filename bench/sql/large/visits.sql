-- Both engines get 256 MB, and each ignores the other's setting.
SET 'memory.limit' = '256 mb';
SET 'taskmanager.memory.managed.size' = '256 mb';

CREATE TABLE visits (
    seq     BIGINT,
    site    BIGINT,
    token   STRING,
    arrival AS PROCTIME()
) WITH ();
