from threading import get_ident

from rsclass.base.threads import thread_map


def test_only_several_items_get_threads():
    assert list(thread_map(lambda _: get_ident(), [0], 2)) == [get_ident()]
    assert get_ident() not in thread_map(lambda _: get_ident(), [0, 1], 2)
