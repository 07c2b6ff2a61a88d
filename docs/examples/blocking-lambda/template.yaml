AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A function that waits for a quick answer, and always ends before its own timeout.

Parameters:
  AskwireStack: {Type: String, Default: askwire, Description: The askwire stack's name.}
  # Under a minute, after which boto3 and the AWS CLI give up on a response and invoke the function again.
  FunctionTimeout: {Type: Number, Default: 55, Description: Seconds.}

Resources:
  Check:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src/
      Handler: check.handler
      Runtime: python3.13
      MemorySize: 256
      Timeout: !Ref FunctionTimeout
      # The client, for Python 3.11 to 3.14 on either architecture.
      Layers: [!Sub "{{resolve:ssm:/askwire/${AskwireStack}/client-layer}}"]
      Policies: [!Sub "{{resolve:ssm:/askwire/${AskwireStack}/caller-policy}}"]
      Environment:
        Variables:
          ASKWIRE_STACK: !Ref AskwireStack

Outputs:
  FunctionName:
    Value: !Ref Check
