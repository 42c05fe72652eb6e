-- Pauses that have ended. A contract is settled by whether it was paused at its deadline, however late that is done.
CREATE TABLE ended_pause (
    number integer PRIMARY KEY,
    template_id text NOT NULL,
    paused_at timestamptz NOT NULL,
    resumed_at timestamptz NOT NULL
);

-- False if the template was not paused. Like `set_pause`, it first locks the row of `realm`.
CREATE FUNCTION resume_template(template text, moment timestamptz)
RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s' AS $$
BEGIN
    UPDATE realm SET only_row = true;
    INSERT INTO ended_pause
    SELECT (SELECT count(*) FROM ended_pause), template_id, paused_at, moment FROM pause WHERE template_id = template;
    RETURN set_pause(template, NULL, NULL, NULL);
END $$;
