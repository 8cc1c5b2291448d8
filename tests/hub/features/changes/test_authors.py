import math

import pytest

from hub.features.changes.authors import written_between_tools


@pytest.mark.parametrize(
    ("began", "tools", "expected"),
    [
        (-60, [(-9, -5), (5, 9)], ("file",)),
        (-60, [(5, math.inf)], ("file",)),
        (-60, [(-9, -5), (-1, 1)], ()),
        (-60, [(-9, math.inf)], ()),
        (-60, [(1, 2)], ()),  # the tool was reported late
        (1, [(5, 9)], ()),  # it came with a folder that was moved
    ],
)
def test_a_file_is_suspect_if_no_tool_ran_when_it_was_written(tmp_path, began, tools, expected):
    (tmp_path / "file").touch()
    written = (tmp_path / "file").stat().st_ctime
    times = [(written + start, written + end) for start, end in tools]
    assert written_between_tools(tmp_path, ["file", "deleted"], written + began, times) == expected
