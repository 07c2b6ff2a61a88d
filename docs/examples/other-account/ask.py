"""Ask from another account: python ask.py slack:#ops"""

import sys

import boto3

from askwire import Client

# Only this session assumes the role. The program's other AWS calls stay in its own account.
client = Client(session=boto3.Session(profile_name="askwire"))

print(client.ask(sys.argv[1], "Is staging green?").to_json())
