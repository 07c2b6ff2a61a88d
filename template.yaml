AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: askwire - ask a question in someone's chat and get exactly one typed outcome.

Parameters:
  MaxTimeoutSeconds:
    Type: Number
    Default: 3600
    MinValue: 3600
    MaxValue: 2592000
    Description: The longest that an ask may stay open, up to 30 days.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
    Description: How long the functions' logs are kept.
  AlarmTopicArn:
    Type: String
    Default: ""
    Description: An SNS topic that every alarm notifies. Optional.
  AgentFunctionArns:
    Type: String
    AllowedPattern: "[^ ]*"
    ConstraintDescription: must be ARNs with commas and no spaces between them
    Default: ""
    Description: The functions that the stack may invoke as agents, with * as a wildcard. If empty, those named <stack>-agent-*.
  BedrockModelArns:
    Type: String
    AllowedPattern: "[^ ]*"
    ConstraintDescription: must be ARNs with commas and no spaces between them
    Default: ""
    Description: The Bedrock models that the router may call. For an inference profile, give its ARN and its models'. If empty, none.
  PointInTimeRecovery:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Keep 35 days of continuous backups of the tables.
  DeletionProtection:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Refuse to delete the tables. Turn it on after the first deployment, whose rollback it would block.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::[a-z0-9]+:policy/.+)?"
    ConstraintDescription: must be the ARN of a managed policy
    Description: A managed policy to set as the permissions boundary of every role. Optional.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/.+)?"
    ConstraintDescription: must be the ARN of a key, not of an alias
    Description: A customer managed key for the stored questions and answers. If empty, a key that AWS owns.
  ReservedConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: The concurrency to reserve for each function, which is also its limit. 0 reserves none, as a new account requires.
  Dashboard:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Create a CloudWatch dashboard.
  HttpApi:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Add a public HTTPS endpoint, for callers that have a token in place of AWS credentials.

Conditions:
  HasAgentFunctions: !Not [!Equals [!Ref AgentFunctionArns, ""]]
  HasBedrockModels: !Not [!Equals [!Ref BedrockModelArns, ""]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasBackups: !Equals [!Ref PointInTimeRecovery, "true"]
  HasDeletionProtection: !Equals [!Ref DeletionProtection, "true"]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  HasKmsKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasReservedConcurrency: !Not [!Equals [!Ref ReservedConcurrency, "0"]]
  HasDashboard: !Equals [!Ref Dashboard, "true"]
  HasHttpApi: !Equals [!Ref HttpApi, "true"]

Globals:
  Function:
    CodeUri: functions/
    Runtime: python3.13
    Architectures: [arm64]
    # Lambda shares out CPU by memory, and a cold start is nearly all CPU.
    MemorySize: 1024
    ReservedConcurrentExecutions: !If [HasReservedConcurrency, !Ref ReservedConcurrency, !Ref AWS::NoValue]
    Layers: [!Ref Layer]
    Environment:
      Variables:
        ASKWIRE_STACK: !Ref AWS::StackName
        ASKWIRE_MAX_TIMEOUT_S: !Ref MaxTimeoutSeconds
        # Spelled out because a !Ref would be circular: the machine names the lifecycle function.
        ASKWIRE_MACHINE_ARN: !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-ask
        ASKWIRE_BUS: !Ref OutcomeBus
        ASKWIRE_BUCKET: !Ref FilesBucket

# Every name starts with the stack's: two stacks can share an account, and a client finds
# the API function and the outcome table from the stack's name alone. A function's name has at
# most 64 characters, which leaves 51 for the stack's.
Resources:
  Layer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      # shared/Makefile, which adds the bytecode that keeps a cold start short.
      BuildMethod: makefile
      BuildArchitecture: arm64
    Properties:
      LayerName: !Ref AWS::StackName
      Description: The askwire package, for this stack's functions.
      ContentUri: shared/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Retain

  # --- For callers' own templates

  # Apart from the functions' layer, which stays small because it holds native code for one platform only.
  ClientLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64
    Properties:
      LayerName: !Sub ${AWS::StackName}-client
      Description: The askwire client, for callers.
      ContentUri: shared/
      CompatibleRuntimes: [python3.11, python3.12, python3.13, python3.14]
      CompatibleArchitectures: [arm64, x86_64]
      RetentionPolicy: Retain

  # Parameters, not exports: CloudFormation refuses to change an export that another stack imports.
  ClientLayerParameter:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /askwire/${AWS::StackName}/client-layer
      Type: String
      Value: !Ref ClientLayer

  CallerPolicyParameter:
    Type: AWS::SSM::Parameter
    Properties:
      Name: !Sub /askwire/${AWS::StackName}/caller-policy
      Type: String
      Value: !Ref CallerPolicy

  # --- Storage

  StateTable:
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: !Sub ${AWS::StackName}-state
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: !If [HasBackups, true, false]}
      DeletionProtectionEnabled: !If [HasDeletionProtection, true, false]
      SSESpecification: !If [HasKmsKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn}, !Ref AWS::NoValue]
      StreamSpecification: {StreamViewType: NEW_IMAGE}

  # Copies of finished outcomes, apart from everything that callers must not read.
  OutcomeTable:
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: !Sub ${AWS::StackName}-outcomes
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
      KeySchema:
        - {AttributeName: id, KeyType: HASH}
      TimeToLiveSpecification: {AttributeName: expires_at, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: !If [HasBackups, true, false]}
      DeletionProtectionEnabled: !If [HasDeletionProtection, true, false]
      SSESpecification: !If [HasKmsKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn}, !Ref AWS::NoValue]

  # Code and files. Callers reach them only through the API function. CloudFormation names the bucket, since
  # bucket names are global.
  FilesBucket:
    Type: AWS::S3::Bucket
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - !If
            - HasKmsKey
            - BucketKeyEnabled: true
              ServerSideEncryptionByDefault: {SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn}
            - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      # Each object is tagged with the shortest of these periods that outlasts its ask.
      LifecycleConfiguration:
        Rules:
          - {Status: Enabled, ExpirationInDays: 2, TagFilters: [{Key: keep-days, Value: "2"}]}
          - {Status: Enabled, ExpirationInDays: 8, TagFilters: [{Key: keep-days, Value: "8"}]}
          - {Status: Enabled, ExpirationInDays: 16, TagFilters: [{Key: keep-days, Value: "16"}]}
          - {Status: Enabled, ExpirationInDays: 32, TagFilters: [{Key: keep-days, Value: "32"}]}
          - {Status: Enabled, ExpirationInDays: 64, TagFilters: [{Key: keep-days, Value: "64"}]}
          - {Status: Enabled, ExpirationInDays: 128, TagFilters: [{Key: keep-days, Value: "128"}]}
          - {Status: Enabled, ExpirationInDays: 256, TagFilters: [{Key: keep-days, Value: "256"}]}
          - {Status: Enabled, ExpirationInDays: 512, TagFilters: [{Key: keep-days, Value: "512"}]}
          - {Status: Enabled, ExpirationInDays: 1024, TagFilters: [{Key: keep-days, Value: "1024"}]}
          - {Status: Enabled, ExpirationInDays: 2048, TagFilters: [{Key: keep-days, Value: "2048"}]}
          - {Status: Enabled, ExpirationInDays: 3700, TagFilters: [{Key: keep-days, Value: "3700"}]}

  FilesBucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref FilesBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt FilesBucket.Arn, !Sub "${FilesBucket.Arn}/*"]
            Condition: {Bool: {"aws:SecureTransport": "false"}}

  OutcomeBus:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Sub ${AWS::StackName}-outcomes

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead-letters
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # DynamoDB decrypts a table's key in the name of whoever reads or writes the table.
  KeyUsePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasKmsKey
    Properties:
      Description: Use the customer managed key, only through the services that store the stack's data.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Ref KmsKeyArn
            Condition: {StringLike: {"kms:ViaService": dynamodb.*.amazonaws.com}}
          - Effect: Allow
            Action: ["kms:Decrypt", "kms:GenerateDataKey"]
            Resource: !Ref KmsKeyArn
            Condition: {StringLike: {"kms:ViaService": s3.*.amazonaws.com}}

  # The parameters are under AWS's own key for Parameter Store, which needs no KMS permission.
  PlatformSecretsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the chat platforms' credentials. For askwire's own functions, and never for a caller.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: ssm:GetParameter
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/askwire/${AWS::StackName}/secrets/slack
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/askwire/${AWS::StackName}/secrets/telegram
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/askwire/${AWS::StackName}/secrets/discord
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/askwire/${AWS::StackName}/secrets/whatsapp

  # --- The API function: what callers invoke

  CallerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Ask through askwire, and read the outcome of an ask whose id you hold.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt Api.Arn}
          - {Effect: Allow, Action: "dynamodb:GetItem", Resource: !GetAtt OutcomeTable.Arn}
          - !If
            - HasKmsKey
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref KmsKeyArn
              Condition: {StringLike: {"kms:ViaService": dynamodb.*.amazonaws.com}}
            - !Ref AWS::NoValue

  Api:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-api
      Handler: api.handler
      Timeout: 29
      Role: !GetAtt ApiRole.Arn
      LoggingConfig: {LogGroup: !Ref ApiLogs}

  ApiLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-api
      RetentionInDays: !Ref LogRetentionDays

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref PlatformSecretsPolicy, !If [HasKmsKey, !Ref KeyUsePolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: api
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt ApiLogs.Arn}
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:BatchGetItem
                  - dynamodb:Query
                  - dynamodb:PutItem
                  - dynamodb:UpdateItem
                  - dynamodb:DeleteItem
                Resource: !GetAtt StateTable.Arn
              - {Effect: Allow, Action: ["dynamodb:PutItem", "dynamodb:UpdateItem"], Resource: !GetAtt OutcomeTable.Arn}
              - {Effect: Allow, Action: "states:StartExecution", Resource: [!Ref Machine, !Ref ConversationMachine]}
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:PutObjectTagging"]
                Resource: !Sub ${FilesBucket.Arn}/*
              # Without this, S3 reports a file that does not exist as a denial.
              - {Effect: Allow, Action: "s3:ListBucket", Resource: !GetAtt FilesBucket.Arn}
              # Callers' own workflows can be any in the account. The token is what grants the call.
              - Effect: Allow
                Action:
                  - states:SendTaskSuccess
                  - states:SendTaskFailure
                  - lambda:SendDurableExecutionCallbackSuccess
                  - lambda:SendDurableExecutionCallbackFailure
                Resource: "*"

  # The same operations for callers with a token, so it has the same role and log group. It is a
  # function of its own so that the API function is never public, and has its own concurrency.
  Http:
    Type: AWS::Serverless::Function
    Condition: HasHttpApi
    Properties:
      FunctionName: !Sub ${AWS::StackName}-http
      Handler: http_api.handler
      Timeout: 29
      Role: !GetAtt ApiRole.Arn
      LoggingConfig: {LogGroup: !Ref ApiLogs}
      # The function checks the bearer token.
      FunctionUrlConfig: {AuthType: NONE}

  # --- The webhook function: what chat platforms call

  Webhook:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-webhook
      Handler: webhook.handler
      Timeout: 29
      # A platform waits three seconds, and on a quiet stack most presses are cold. This is one whole vCPU.
      MemorySize: 1769
      Environment:
        Variables:
          # Short enough that an AWS call which hangs is tried again within those three seconds.
          ASKWIRE_AWS_TIMEOUT_S: "1.5"
      Role: !GetAtt WebhookRole.Arn
      LoggingConfig: {LogGroup: !Ref WebhookLogs}
      # Platforms cannot sign for IAM. The function checks each one's own signature.
      FunctionUrlConfig: {AuthType: NONE}

  WebhookLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-webhook
      RetentionInDays: !Ref LogRetentionDays

  WebhookRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref PlatformSecretsPolicy, !If [HasKmsKey, !Ref KeyUsePolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: webhook
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt WebhookLogs.Arn}
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt StateTable.Arn
              - {Effect: Allow, Action: ["dynamodb:PutItem", "dynamodb:UpdateItem"], Resource: !GetAtt OutcomeTable.Arn}
              - {Effect: Allow, Action: "states:StartExecution", Resource: !Ref ConversationMachine}
              - {Effect: Allow, Action: ["states:SendTaskSuccess", "states:SendTaskFailure"], Resource: "*"}

  # --- The state machine and its function: deliver, wait, close

  Machine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-ask
      Type: STANDARD
      DefinitionUri: functions/machine.asl.json
      DefinitionSubstitutions:
        Partition: !Ref AWS::Partition
        FunctionArn: !GetAtt Lifecycle.Arn
      Role: !GetAtt MachineRole.Arn

  MachineRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: states.amazonaws.com}}
      Policies:
        - PolicyName: machine
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt Lifecycle.Arn}

  Lifecycle:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-lifecycle
      Handler: lifecycle.handler
      Timeout: 90
      Role: !GetAtt LifecycleRole.Arn
      LoggingConfig: {LogGroup: !Ref LifecycleLogs}

  LifecycleLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-lifecycle
      RetentionInDays: !Ref LogRetentionDays

  LifecycleRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref PlatformSecretsPolicy, !If [HasKmsKey, !Ref KeyUsePolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: lifecycle
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt LifecycleLogs.Arn}
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query", "dynamodb:PutItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt StateTable.Arn
              - {Effect: Allow, Action: ["dynamodb:PutItem", "dynamodb:UpdateItem"], Resource: !GetAtt OutcomeTable.Arn}
              - {Effect: Allow, Action: "states:StartExecution", Resource: !Ref ConversationMachine}
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:PutObjectTagging"]
                Resource: !Sub ${FilesBucket.Arn}/*
              # Without this, S3 reports a file that does not exist as a denial.
              - {Effect: Allow, Action: "s3:ListBucket", Resource: !GetAtt FilesBucket.Arn}
              - {Effect: Allow, Action: "events:PutEvents", Resource: !GetAtt OutcomeBus.Arn}
              - Effect: Allow
                Action:
                  - states:SendTaskSuccess
                  - states:SendTaskFailure
                  - lambda:SendDurableExecutionCallbackSuccess
                  - lambda:SendDurableExecutionCallbackFailure
                Resource: "*"

  # --- Conversations: the same machine, working through a conversation's turns

  ConversationMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Name: !Sub ${AWS::StackName}-conversation
      Type: STANDARD
      DefinitionUri: functions/conversation.asl.json
      DefinitionSubstitutions:
        Partition: !Ref AWS::Partition
        FunctionArn: !GetAtt Conversation.Arn
      Role: !GetAtt ConversationMachineRole.Arn

  ConversationMachineRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: states.amazonaws.com}}
      Policies:
        - PolicyName: machine
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: "lambda:InvokeFunction", Resource: !GetAtt Conversation.Arn}

  Conversation:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-conversation
      Handler: conversation.handler
      Timeout: 180
      Role: !GetAtt ConversationRole.Arn
      LoggingConfig: {LogGroup: !Ref ConversationLogs}

  ConversationLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-conversation
      RetentionInDays: !Ref LogRetentionDays

  ConversationRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref PlatformSecretsPolicy, !If [HasKmsKey, !Ref KeyUsePolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: conversation
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt ConversationLogs.Arn}
              - Effect: Allow
                Action: ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:PutItem", "dynamodb:UpdateItem"]
                Resource: !GetAtt StateTable.Arn
              - {Effect: Allow, Action: ["dynamodb:PutItem", "dynamodb:UpdateItem"], Resource: !GetAtt OutcomeTable.Arn}
              - Effect: Allow
                Action: ["s3:GetObject", "s3:PutObject", "s3:PutObjectTagging"]
                Resource: !Sub ${FilesBucket.Arn}/*
              # Without this, S3 reports a file that does not exist as a denial.
              - {Effect: Allow, Action: "s3:ListBucket", Resource: !GetAtt FilesBucket.Arn}
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/askwire/${AWS::StackName}/secrets/model-*
              # Spelled out because a !Ref would be circular.
              - Effect: Allow
                Action: states:StartExecution
                Resource:
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-ask
                  - !Sub arn:${AWS::Partition}:states:${AWS::Region}:${AWS::AccountId}:stateMachine:${AWS::StackName}-conversation
              - {Effect: Allow, Action: ["states:SendTaskSuccess", "states:SendTaskFailure"], Resource: "*"}
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !If
                  - HasAgentFunctions
                  - !Split [",", !Ref AgentFunctionArns]
                  - - !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-agent-*
              - !If
                - HasBedrockModels
                - {Effect: Allow, Action: "bedrock:InvokeModel", Resource: !Split [",", !Ref BedrockModelArns]}
                - !Ref AWS::NoValue

  # --- The recovery function: finishes what a crash left undone

  Recovery:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-recovery
      Handler: recovery.handler
      Timeout: 60
      Role: !GetAtt RecoveryRole.Arn
      LoggingConfig: {LogGroup: !Ref RecoveryLogs}
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetters.Arn}
      Events:
        NeedsAttention:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt StateTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            # A second's grace, in which the writer has nearly always done the work itself.
            MaximumBatchingWindowInSeconds: 1
            MaximumRetryAttempts: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            DestinationConfig:
              OnFailure: {Type: SQS, Destination: !GetAtt DeadLetters.Arn}
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb": {"NewImage": {"attention": {"S": ["yes"]}}}}'
        ExecutionDied:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.states]
              detail-type: [Step Functions Execution Status Change]
              detail:
                status: [FAILED, TIMED_OUT, ABORTED]
                stateMachineArn: [!Ref Machine, !Ref ConversationMachine]

  RecoveryLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-recovery
      RetentionInDays: !Ref LogRetentionDays

  RecoveryRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!If [HasKmsKey, !Ref KeyUsePolicy, !Ref AWS::NoValue]]
      Policies:
        - PolicyName: recovery
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt RecoveryLogs.Arn}
              - Effect: Allow
                Action: ["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"]
                Resource: !GetAtt StateTable.StreamArn
              # Lambda asks for this beside those three, and it takes no resource. It shows only names.
              - {Effect: Allow, Action: "dynamodb:ListStreams", Resource: "*"}
              - {Effect: Allow, Action: ["dynamodb:GetItem", "dynamodb:PutItem"], Resource: !GetAtt StateTable.Arn}
              - {Effect: Allow, Action: "dynamodb:PutItem", Resource: !GetAtt OutcomeTable.Arn}
              - {Effect: Allow, Action: "states:StartExecution", Resource: [!Ref Machine, !Ref ConversationMachine]}
              - {Effect: Allow, Action: ["states:SendTaskSuccess", "states:SendTaskFailure"], Resource: "*"}
              - {Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt DeadLetters.Arn}

  # --- Alarms

  FailedExecutionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An ask's execution failed. Recovery restarts it; the lifecycle function's log has the cause.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref Machine}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  FailedConversationsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A conversation's execution failed. Recovery restarts it; the conversation function's log has the cause.
      Namespace: AWS/States
      MetricName: ExecutionsFailed
      Dimensions: [{Name: StateMachineArn, Value: !Ref ConversationMachine}]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Work that failed for good is waiting in the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  # A handled failure is a 503, which Errors does not count. A crash or a timeout is in Errors.
  WebhookErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The webhook failed, so an answer may not have counted. The webhook function's log has the cause.
      Metrics:
        - {Id: total, Expression: SUM(METRICS())}
        - Id: handled
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Url5xxCount, Dimensions: [{Name: FunctionName, Value: !Ref Webhook}]}
            Period: 60
            Stat: Sum
        - Id: crashed
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Errors, Dimensions: [{Name: FunctionName, Value: !Ref Webhook}]}
            Period: 60
            Stat: Sum
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  ThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled one of the stack's functions. Raise the account's concurrency quota, or ReservedConcurrency.
      Metrics:
        - {Id: total, Expression: SUM(METRICS())}
        - Id: api
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Api}]}
            Period: 60
            Stat: Sum
        - Id: webhook
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Webhook}]}
            Period: 60
            Stat: Sum
        - Id: lifecycle
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Lifecycle}]}
            Period: 60
            Stat: Sum
        - Id: conversation
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Conversation}]}
            Period: 60
            Stat: Sum
        - Id: recovery
          ReturnData: false
          MetricStat:
            Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Recovery}]}
            Period: 60
            Stat: Sum
        - !If
          - HasHttpApi
          - Id: http
            ReturnData: false
            MetricStat:
              Metric: {Namespace: AWS/Lambda, MetricName: Throttles, Dimensions: [{Name: FunctionName, Value: !Ref Http}]}
              Period: 60
              Stat: Sum
          - !Ref AWS::NoValue
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  StreamLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The recovery function is over a minute behind the table's stream, so work that a crash left undone is late.
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref Recovery}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      Threshold: 60000
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  OverviewDashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      # Dashboards belong to the account, not to a region.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${FailedExecutionsAlarm.Arn}",
            "${FailedConversationsAlarm.Arn}",
            "${DeadLettersAlarm.Arn}",
            "${WebhookErrorsAlarm.Arn}",
            "${ThrottlesAlarm.Arn}",
            "${StreamLagAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Outcomes", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["askwire", "Outcomes", "stack", "${AWS::StackName}", "status", "reply"],
              ["askwire", "Outcomes", "stack", "${AWS::StackName}", "status", "timeout"],
              ["askwire", "Outcomes", "stack", "${AWS::StackName}", "status", "undelivered"],
              ["askwire", "Outcomes", "stack", "${AWS::StackName}", "status", "no_route"],
              ["askwire", "Outcomes", "stack", "${AWS::StackName}", "status", "cancelled"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Seconds to an answer, median", "region": "${AWS::Region}", "stat": "p50", "metrics": [
              ["askwire", "TimeToAnswer", "stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Slowest webhook, in ms (the limit is 3,000)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/Lambda", "UrlRequestLatency", "FunctionName", "${Webhook}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Webhook requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "UrlRequestCount", "FunctionName", "${Webhook}"],
              ["AWS/Lambda", "Url4xxCount", "FunctionName", "${Webhook}"],
              ["AWS/Lambda", "Url5xxCount", "FunctionName", "${Webhook}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Concurrency of the whole account", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/Lambda", "ConcurrentExecutions"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Stream lag, in ms", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/Lambda", "IteratorAge", "FunctionName", "${Recovery}"]]}}
        ]}

Outputs:
  ApiFunctionName:
    Description: The function that callers invoke.
    Value: !Ref Api
  ApiFunctionArn:
    Description: The same function, for a state machine's Task.
    Value: !GetAtt Api.Arn
  HttpApiUrl:
    Condition: HasHttpApi
    Description: The HTTPS API's address, for ASKWIRE_URL.
    Value: !GetAtt HttpUrl.FunctionUrl
  CallerPolicyArn:
    Description: Attach this managed policy to whatever asks.
    Value: !Ref CallerPolicy
  LayerArn:
    Description: The askwire package, for Python 3.13 functions on arm64.
    Value: !Ref Layer
  ClientLayerArn:
    Description: The askwire client, for Python 3.11 to 3.14 on x86_64 or arm64.
    Value: !Ref ClientLayer
  FilesBucketName:
    Description: The bucket of code and files. Empty it before you delete the stack.
    Value: !Ref FilesBucket
  EventBusName:
    Description: The bus that gets an event for every outcome.
    Value: !Ref OutcomeBus
  DeadLetterQueueUrl:
    Description: Where work that failed for good is kept.
    Value: !Ref DeadLetters
  SlackWebhookUrl:
    Description: Slack's events and interactivity URL.
    Value: !Sub ${WebhookUrl.FunctionUrl}slack
  TelegramWebhookUrl:
    Description: Telegram's webhook URL.
    Value: !Sub ${WebhookUrl.FunctionUrl}telegram
  DiscordWebhookUrl:
    Description: Discord's interactions endpoint.
    Value: !Sub ${WebhookUrl.FunctionUrl}discord
  WhatsAppWebhookUrl:
    Description: WhatsApp's callback URL.
    Value: !Sub ${WebhookUrl.FunctionUrl}whatsapp
