-- A process of 0.1.0 checks the migrations only when it starts. So that one which is still running can write nothing, every
-- table that it could still write gets a new name. Its other writes name a function or a column that has been dropped.
ALTER TABLE api_key RENAME TO access_key;
ALTER TABLE job RENAME TO background_job;
ALTER TABLE webhook RENAME TO webhook_endpoint;
ALTER TABLE webhook_message RENAME TO webhook_queue;
ALTER TABLE tally RENAME TO hourly_stat;
ALTER TABLE tally_place RENAME TO stats_checkpoint;
ALTER TABLE console_pass RENAME TO console_session;
ALTER TABLE forecast_run RENAME TO console_forecast;
ALTER TABLE outcome_contexts RENAME TO outcome_context;
ALTER TABLE outcome_chunks RENAME TO outcome_chunk;
ALTER TABLE outcome_catalogs RENAME TO outcome_catalog;
ALTER TABLE outcome_publications RENAME TO outcome_publication;
