AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A Node.js function that asks through the JSON operations alone.

Parameters:
  ApiFunctionName: {Type: String, Description: The askwire stack's output of this name.}
  CallerPolicyArn: {Type: String, Description: The askwire stack's output of this name.}

Resources:
  Ask:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: src/
      Handler: index.handler
      Runtime: nodejs24.x
      # Under a minute, after which boto3 and the AWS CLI give up on a response and invoke the function again.
      Timeout: 58
      Policies: [!Ref CallerPolicyArn]
      Environment:
        Variables:
          ASKWIRE_API: !Ref ApiFunctionName

Outputs:
  FunctionName:
    Value: !Ref Ask
