"""Other tools' output, in the shapes that their types and documentation give."""

import json

import pytest

from monitor.errors import UserError
from tests.files.shapes import column

NOON = "2026-03-14T12:00:00.000Z"


def result(test, prompt, score, **more):
    return {
        "testIdx": test,
        "promptIdx": prompt,
        "promptId": f"p{prompt}",
        "prompt": {"raw": "Route: refund", "label": ["terse", "Route: {{ticket}}"][prompt]},
        "provider": {"id": "openai:gpt-5", "label": ""},
        "testCase": {"vars": {"ticket": "refund", "team": "billing"}},
        "vars": {"ticket": "refund", "team": "billing"},
        "success": score > 0.5,
        "score": score,
        "namedScores": {"tone": 0.5},
        "latencyMs": 800,
        "cost": 0.002,
        "failureReason": 0,
    } | more


def promptfoo(*results):
    summary = {"version": 3, "timestamp": NOON, "results": results}
    return json.dumps({"evalId": "eval-1", "results": summary, "config": {}})


def test_promptfoo_gives_a_config_for_each_prompt_and_scores_on_our_scale(read):
    events = read(promptfoo(result(0, 0, 1), result(0, 1, 0.25, failureReason=1, error="no")))
    assert column(events, "config") == ["openai:gpt-5 / terse", "openai:gpt-5 / prompt 2"]
    assert (column(events, "quality"), column(events, "status")) == ([5, 2], ["ok", "ok"])
    assert column(events, "timestamp") == ["2026-03-14 12:00:00"] * 2
    assert (column(events, "latency"), column(events, "cost")) == ([800] * 2, [0.002] * 2)


def test_promptfoo_s_repeats_are_runs_of_one_ticket_and_its_errors_are_unscored(read):
    events = read(promptfoo(result(0, 0, 1), result(1, 0, 0, failureReason=2, error="timeout")))
    assert len(set(column(events, "ticket_id"))) == 1
    assert column(events, "run_id") == ["eval-1/1", "eval-1/2"]
    assert (column(events, "quality"), column(events, "status")) == ([5, None], ["ok", "error"])


def test_promptfoo_s_variables_and_named_scores_can_be_mapped(read):
    columns = {"stratum": "vars.team", "quality": "namedScores.tone", "routing": "success"}
    events = read(promptfoo(result(0, 0, 1)), columns=columns)
    assert [column(events, name) for name in columns] == [["billing"], [3], [1]]


def score(trace, name, value, kind="NUMERIC"):
    return {
        "id": f"{trace}-{name}",
        "name": name,
        "value": value,
        "dataType": kind,
        "source": "EVAL",
        "timestamp": NOON,
        "metadata": {"config": "prompt-a"},
        "subject": {"kind": "observation", "id": "o1", "traceId": trace},
    }


def langfuse(*scores):
    return json.dumps({"data": scores, "meta": {"limit": 100, "cursor": None}})


def test_langfuse_s_only_numeric_score_is_quality(read):
    events = read(langfuse(score("t1", "helpful", 4), score("t1", "topic", "tax", "CATEGORICAL")))
    assert (column(events, "ticket_id"), column(events, "quality")) == (["t1"], [4])
    assert (column(events, "config"), events.unusable) == (["prompt-a"], [])


def test_among_several_scores_the_user_chooses(read):
    content = langfuse(score("t1", "helpful", 4), score("t1", "routed ok", True, "BOOLEAN"))
    with pytest.raises(UserError, match="'helpful', 'routed ok'; choose with --map quality=NAME"):
        read(content)
    events = read(content, columns={"quality": "helpful", "routing": "routed ok"})
    assert (column(events, "quality"), column(events, "routing")) == ([4, None], [None, 1])
    assert column(read(content, columns={"quality": "routed ok"}), "quality") == [5]


def test_langfuse_s_csv_does_not_count_a_category_as_zero(read):
    events = read(
        "id,traceId,timestamp,source,name,dataType,value,stringValue,metadata\n"
        f's1,007,{NOON},API,quality,NUMERIC,3.5,,"{{""stratum"": ""tax""}}"\n'
        f"s2,007,{NOON},API,tone,CATEGORICAL,0,warm,\n"
        f"s3,008,{NOON},API,quality,CATEGORICAL,0,poor,\n"
    )
    assert (column(events, "ticket_id"), column(events, "quality")) == (["007"], [3.5])
    assert column(events, "stratum") == ["tax"]
    assert "'poor' is not a number" in events.unusable[0].message


def test_phoenix_s_reply_and_its_data_frame_give_the_same_events(read):
    row = {"id": "a1", "span_id": "00ab", "name": "judge", "annotator_kind": "LLM"}
    row |= {"result": {"label": "good", "score": 0.75}, "metadata": {}, "created_at": NOON}
    frame = (
        "span_id,annotation_name,annotator_kind,metadata,created_at,result.label,result.score\n"
        f"00ab,judge,LLM,{{}},{NOON},good,0.75\n"
    )
    for content in (json.dumps({"data": [row], "next_cursor": None}), frame):
        events = read(content, scales={"quality": (0, 1)})
        assert (column(events, "ticket_id"), column(events, "quality")) == (["00ab"], [4])
        assert column(events, "timestamp") == ["2026-03-14 12:00:00"]
