"""Everything that a Slack message can hold, and whose words each part is.

The names come from `@slack/types` and `slack_sdk`, and tests compare these tables with both. A subtype,
block or element that is not listed is unreadable. A field that is not listed is ignored, because Slack
often adds fields for its own bookkeeping.
"""

from enum import Enum, auto


class Kind(Enum):
    # The sender's words. They are read as text.
    OWN = auto()
    # Someone else's words, or a sign that someone else wrote the message.
    OTHERS = auto()
    # Content that cannot be given as text. The message does not count, and the sender is told.
    UNREADABLE = auto()
    # Ids, styling, controls and notices.
    NOT_WORDS = auto()


def _table(own: str = "", others: str = "", unreadable: str = "", not_words: str = "") -> dict[str, Kind]:
    columns = zip(Kind, (own, others, unreadable, not_words), strict=True)
    return {name: kind for kind, names in columns for name in names.split()}


# `message_changed` and `message_deleted` are reports about another message, and are read as edits.
SUBTYPES = _table(
    own="bot_message file_share me_message thread_broadcast",
    not_words="""
        message_changed message_deleted message_replied tombstone ekm_access_denied
        channel_archive channel_unarchive channel_join channel_leave channel_name channel_purpose
        channel_topic channel_posting_permissions channel_convert_to_private channel_convert_to_public
        group_archive group_unarchive group_join group_leave group_name group_purpose group_topic
        bot_add bot_remove bot_enable bot_disable pinned_item unpinned_item reminder_add reminder_delete
        huddle_thread sh_room_created assistant_app_thread document_mention file_mention
        slackbot_response joiner_notification tabbed_canvas_updated channel_canvas_updated
    """,
)

MESSAGE_FIELDS = _table(
    own="text blocks attachments message",
    others="root previous_message bot_id app_id bot_profile",
    unreadable="files x_files",
    not_words="""
        type subtype ts event_ts thread_ts deleted_ts client_msg_id channel channel_type hidden edited
        user username user_profile icons parent_user_id team user_team source_team inviter
        upload display_as_bot streaming_state is_starred pinned_to reactions assistant_thread app_context
        name old_name purpose topic
    """,
)

# An attachment with one of the `others` fields is a forwarded message or the preview of a link.
ATTACHMENT_FIELDS = _table(
    own="pretext author_name author_subname title title_link text fields blocks footer",
    others="is_share is_msg_unfurl is_reply_unfurl from_url original_url app_unfurl_url is_app_unfurl",
    unreadable="image_url thumb_url video_url video_html audio_url files",
    not_words="""
        id fallback color ts mrkdwn_in author_link author_icon footer_icon actions callback_id
        app_id bot_id preview
    """,
)

BLOCKS = _table(
    own="rich_text section header context markdown table data_table",
    unreadable="""
        image video file call input alert card carousel container layout plan task_card
        data_visualization auth_provider
    """,
    not_words="divider actions context_actions",
)

# What rich text, table cells and context blocks are made of.
ELEMENTS = _table(
    own="""
        rich_text_section rich_text_list rich_text_quote rich_text_preformatted
        text link emoji user usergroup channel team broadcast date color tag canvas_user_mention
        message_mention attachment_mention work_object_mention workflow_mention
        plain_text mrkdwn raw_text raw_number
    """,
    unreadable="image file canvas canvas_message_unfurl citation list_record salesforce_data_field",
)
