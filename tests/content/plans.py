"""A Terraform plan of any length, and what the tests look for in a chat."""


def terraform_plan(lines):
    def resource(number):
        return [
            f'  # aws_instance.web["{number}"] will be updated in-place',
            f'  ~ resource "aws_instance" "web_{number}" {{',
            '      ~ instance_type = "t3.small" -> "t3.large"',
            f'      - tags          = {{ "Owner" = "@ana", "Build" = "{number}" }} -> null',
            "    }",
        ]

    return "".join(f"{line}\n" for number in range(lines // 5) for line in resource(number))


def bot_messages(chat):
    return [message for message in chat.messages if message.from_bot]


def files_in(chat):
    return [(file.name, file.content) for message in bot_messages(chat) for file in message.files]


def code_in(chat):
    return "\n".join(block for message in bot_messages(chat) for block in message.code)
