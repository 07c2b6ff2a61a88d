// What New ask starts with.

export const TEXTS = {
  question: "Is staging green?",
  choices: "Which region gets the canary?",
  form: "Refund order 1041?",
  approval: "Deploy build 42 to production?",
  gate: "Apply this change to production?",
};

export const FIELDS = "Workspace: prod\nAuthor: cy";

export const CODE = `~ resource "aws_ecs_service" "web" {
    ~ desired_count = 4 -> 6
  }
Plan: 0 to add, 1 to change, 0 to destroy.`;

export const SCHEMAS = {
  toFillIn: `{"type": "object", "required": ["amount", "reason", "on"], "properties": {
  "amount": {"type": "number", "exclusiveMinimum": 0, "maximum": 500},
  "reason": {"type": "string", "enum": ["damaged", "late"]},
  "on": {"type": "string", "format": "date", "title": "Date"}
}}`,
  toEdit: `{"type": "object", "required": ["replicas", "region"], "properties": {
  "replicas": {"type": "integer", "minimum": 1, "maximum": 20, "default": 6},
  "region": {"type": "string", "enum": ["eu-west-1", "us-east-1"], "default": "eu-west-1"}
}}`,
};
