AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A durable function that sleeps until its deploy is approved.

Parameters:
  AskwireStack: {Type: String, Default: askwire, Description: The askwire stack's name.}
  CallerPolicyArn: {Type: String, Description: The askwire stack's output of this name.}
  ClientLayerArn: {Type: String, Description: The askwire stack's output of this name.}

Resources:
  Release:
    Type: AWS::Serverless::Function
    # Keeps a version that is replaced, since running executions stay on it.
    UpdateReplacePolicy: Retain
    Metadata: {cfn-lint: {config: {ignore_checks: [W3011]}}}
    Properties:
      CodeUri: src/
      Handler: release.handler
      Runtime: python3.13
      Architectures: [arm64]
      MemorySize: 512
      Timeout: 60
      # Over 15 minutes, so Lambda refuses a synchronous invocation. Use --invocation-type Event.
      DurableConfig: {ExecutionTimeout: 7200}
      # A durable function is invoked through a version or an alias.
      AutoPublishAlias: live
      # SAM publishes no version when only a layer changes. A new description makes CloudFormation do it.
      VersionDescription: !Ref ClientLayerArn
      Layers: [!Ref ClientLayerArn]
      Policies: [!Ref CallerPolicyArn]
      Environment:
        Variables:
          ASKWIRE_STACK: !Ref AskwireStack

Outputs:
  FunctionArn:
    Value: !Ref Release.Alias
