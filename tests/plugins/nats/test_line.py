import asyncio

import pytest

pytest.importorskip("nats")

from stepwell_plugins.nats.access import Access
from stepwell_plugins.nats.line import Line, LineDown
from stepwell_plugins.nats.messages import Frame, Got, Piece, encode, new_id
from stepwell_plugins.nats.station import Station


def with_lines(cluster, scenario):
    async def run():
        stations = [Station(Access([cluster.url], True, [], {}), "test", pytest.fail) for _ in range(2)]
        for station in stations:
            await station.open({})
            await station.client.flush()
        line_id = new_id()
        try:
            async with asyncio.timeout(5) as patience:
                await scenario(*(Line(own, line_id, peer.id, new_id()) for own, peer in (stations, stations[::-1])))
            assert not patience.expired()
        finally:
            for station in stations:
                await station.close()

    asyncio.run(run())


@pytest.mark.parametrize("loop_turns", range(4))
def test_a_line_that_closes_just_as_a_message_is_confirmed_ends_its_user(cluster, loop_turns):
    async def scenario(near, _):
        request = near.station.client.request

        def close_after(turns):
            if turns:
                asyncio.get_running_loop().call_soon(close_after, turns - 1)
            else:
                near.close("has gone", tell_peer=False)

        async def confirmed_late(*arguments):
            reply, confirmation = await request(*arguments), asyncio.Future()
            close_after(loop_turns)
            asyncio.get_running_loop().call_soon(confirmation.set_result, reply)
            return await asyncio.wait_for(confirmation, 1)  # as the client waits

        async def converse():
            async with near.in_use():
                await near.send(Got())
                await near.receive()

        near.station.client.request = confirmed_late
        with pytest.raises(LineDown, match="has gone"):
            await converse()

    with_lines(cluster, scenario)


def test_a_long_message_arrives_whole_and_a_repeated_one_once(cluster):
    async def scenario(near, far):
        await near.send(long := Piece(bytes(range(256)) * 10_000))
        assert await far.receive() == long
        far.hear(Frame(near.id, near.station.id, "last", 10, encode(Got())))
        assert not far.has_unread

    with_lines(cluster, scenario)
