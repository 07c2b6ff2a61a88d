AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: One function asks and returns. Another gets the outcome as an event.

Parameters:
  AskwireStack: {Type: String, Default: askwire, Description: The askwire stack's name.}
  CallerPolicyArn: {Type: String, Description: The askwire stack's output of this name.}
  EventBusName: {Type: String, Description: The askwire stack's output of this name.}
  ClientLayerArn: {Type: String, Description: The askwire stack's output of this name.}

Globals:
  Function:
    CodeUri: src/
    Runtime: python3.13
    Architectures: [arm64]
    MemorySize: 512
    Timeout: 60
    Layers: [!Ref ClientLayerArn]

Resources:
  Ask:
    Type: AWS::Serverless::Function
    Properties:
      Handler: release.ask
      Policies: [!Ref CallerPolicyArn]
      Environment:
        Variables:
          ASKWIRE_STACK: !Ref AskwireStack

  Record:
    Type: AWS::Serverless::Function
    Properties:
      Handler: release.record
      Policies:
        - Statement:
            - {Effect: Allow, Action: "dynamodb:PutItem", Resource: !GetAtt Decisions.Arn}
      Environment:
        Variables:
          TABLE: !Ref Decisions
      Events:
        Outcome:
          Type: EventBridgeRule
          Properties:
            EventBusName: !Ref EventBusName
            # The bus carries every caller's outcomes. The context picks out this app's.
            Pattern:
              source: [askwire]
              detail-type: [Ask Outcome]
              detail:
                context:
                  app: [release]

  Decisions:
    Type: AWS::Serverless::SimpleTable

Outputs:
  AskFunction:
    Value: !Ref Ask
  RecordFunction:
    Value: !Ref Record
  DecisionsTable:
    Value: !Ref Decisions
