AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: A role through which another account asks. Deploy it in the account that has askwire.

Parameters:
  CallerPolicyArn: {Type: String, Description: The askwire stack's output of this name.}
  TrustedPrincipalArn:
    Type: String
    Description: The caller's own role in the other account. It needs sts:AssumeRole on the role made here.

Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: "sts:AssumeRole", Principal: {AWS: !Ref TrustedPrincipalArn}}
      ManagedPolicyArns: [!Ref CallerPolicyArn]

Outputs:
  RoleArn:
    Value: !GetAtt Role.Arn
