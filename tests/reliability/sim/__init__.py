"""The stack in one thread, with simulated time, so that thousands of crashes and races take seconds.

Real: the client, the functions' code, agents, the adapters, the chat stand-ins, the emulator's DynamoDB,
the state machine's definition and the roles' actions. Modelled: Lambda, Step Functions' interpreter,
the stream's trigger, Parameter Store and EventBridge. test_wiring.py checks those on the real template.
"""

from tests.reliability.sim.faults import FAILURES, Call, Fault
from tests.reliability.sim.world import World

__all__ = ["FAILURES", "Call", "Fault", "World"]
