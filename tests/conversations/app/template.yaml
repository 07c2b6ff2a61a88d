Transform: AWS::Serverless-2016-10-31
Parameters:
  Policy: {Type: String}
Globals:
  Function: {CodeUri: ., Runtime: python3.13, Timeout: 120}
Resources:
  Probe:
    Type: AWS::Serverless::Function
    Properties: {FunctionName: askwire-agent-probe, Handler: probe.handler, Policies: [!Ref Policy]}
  Stalling:
    Type: AWS::Serverless::Function
    Properties: {FunctionName: askwire-agent-stalling, Handler: probe.stalling, Policies: [!Ref Policy]}
  # It exists, but the stack has no leave to invoke it.
  Outsider:
    Type: AWS::Serverless::Function
    Properties: {FunctionName: outsider, Handler: probe.handler, Policies: [!Ref Policy]}
