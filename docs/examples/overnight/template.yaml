AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A question that waits until morning. Set MaxTimeoutSeconds=86400 in askwire's samconfig.toml first.

Parameters:
  ApiFunctionArn: {Type: String, Description: The askwire stack's output of this name.}
  CallerPolicyArn: {Type: String, Description: The askwire stack's output of this name.}

Resources:
  # Input: {"target": "slack:#ops", "rows": 212}
  Import:
    Type: AWS::Serverless::StateMachine
    Properties:
      Policies: [!Ref CallerPolicyArn]
      DefinitionSubstitutions:
        ApiFunctionArn: !Ref ApiFunctionArn
      Definition:
        StartAt: Ask
        States:
          # Nothing runs, and nothing is billed, during these 16 hours.
          Ask:
            Type: Task
            Resource: arn:aws:states:::lambda:invoke.waitForTaskToken
            Parameters:
              FunctionName: ${ApiFunctionArn}
              Payload:
                op: ask
                target.$: $.target
                text.$: States.Format('The nightly import found {} duplicate rows. What now?', $.rows)
                choices: [Merge them, Leave them]
                timeout_s: 57600
                key.$: $$.Execution.Id
                task_token.$: $$.Task.Token
            TimeoutSeconds: 57900
            Retry:
              - ErrorEquals:
                  - Unavailable
                  - Lambda.ServiceException
                  - Lambda.SdkClientException
                  - Lambda.TooManyRequestsException
                  - Sandbox.Timedout
                MaxAttempts: 5
            ResultPath: $.outcome
            Next: Decide
          # This is no approval, so every outcome succeeds the task, and only a reply has a choice.
          Decide:
            Type: Choice
            Choices:
              - And:
                  - {Variable: $.outcome.status, StringEquals: reply}
                  - {Variable: $.outcome.choice, StringEquals: Merge them}
                Next: Merge
            Default: Leave
          Merge: {Type: Pass, Result: merged, ResultPath: $.action, End: true}
          Leave: {Type: Pass, Result: left, ResultPath: $.action, End: true}

Outputs:
  StateMachineArn:
    Value: !Ref Import
