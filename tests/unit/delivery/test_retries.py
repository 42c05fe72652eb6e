from questledger.domain.ports.delivery import Reply
from questledger.domain.services.delivery.retries import CircuitBreaker, retry_delay_s


def test_delays_follow_the_schedule_with_jitter_and_then_end():
    assert [retry_delay_s((1, 10), n, Reply(500), b"\0") for n in (1, 2, 3)] == [1, 10, None]
    assert retry_delay_s((1, 10), 2, Reply(500), b"\xff") == 12


def test_retry_after_lengthens_a_delay_up_to_a_day():
    asked = (-5, 90, float("inf"))
    assert [retry_delay_s((1,), 1, Reply(503, None, seconds), b"\0") for seconds in asked] == [1, 90, 86400]


def test_a_run_of_new_failures_brakes_ever_longer_until_a_success():
    breaker, pauses = CircuitBreaker(), []
    for _ in range(100):
        breaker.failed(Reply(500), attempts=2, now=0)
    for now in range(0, 2200, 100):
        breaker.failed(Reply(500), attempts=1, now=now)
        pauses.append(max(0, breaker.until - now))
    breaker.succeeded()
    breaker.failed(Reply(500), attempts=1, now=5000)

    assert pauses == [0] * 15 + [0.5, 1, 2, 4, 8, 10, 10]
    assert breaker.until < 5000


def test_an_overloaded_receiver_gets_the_pause_that_it_asks_for():
    breaker = CircuitBreaker()
    breaker.failed(Reply(429, None, 7), attempts=1, now=100)
    assert breaker.until == 107
