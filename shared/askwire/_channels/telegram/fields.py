"""What each field of a Telegram message is, as of Bot API 10.3."""

from askwire._channels.content import Part

_FIELDS = {
    Part.WORDS: """
        text entities caption caption_entities rich_message quote contact location venue
    """,
    Part.FILE: """
        animation audio document live_photo photo sticker video video_note voice
    """,
    Part.UNREADABLE: """
        chat_shared checklist dice game giveaway giveaway_winners invoice paid_media passport_data poll
        users_shared web_app_data
    """,
    Part.FORWARDED: """
        forward_origin is_automatic_forward story forward_date forward_from forward_from_chat
        forward_from_message_id forward_sender_name forward_signature
    """,
    # `is_from_offline` marks away messages and scheduled messages, which were written in advance.
    Part.APP: """
        via_bot sender_business_bot guest_bot_caller_chat guest_bot_caller_user is_from_offline
    """,
    Part.NOTICE: """
        boost_added channel_chat_created chat_background_set chat_owner_changed chat_owner_left
        checklist_tasks_added checklist_tasks_done community_chat_added community_chat_joined
        community_chat_removed connected_website delete_chat_photo direct_message_price_changed
        forum_topic_closed forum_topic_created forum_topic_edited forum_topic_reopened
        general_forum_topic_hidden general_forum_topic_unhidden gift gift_upgrade_sent giveaway_completed
        giveaway_created group_chat_created left_chat_member left_chat_participant managed_bot_created
        message_auto_delete_timer_changed migrate_from_chat_id migrate_to_chat_id new_chat_member
        new_chat_members new_chat_participant new_chat_photo new_chat_title paid_message_price_changed
        pinned_message poll_option_added poll_option_deleted proximity_alert_triggered refunded_payment
        successful_payment suggested_post_approval_failed suggested_post_approved suggested_post_declined
        suggested_post_paid suggested_post_refunded supergroup_chat_created unique_gift video_chat_ended
        video_chat_participants_invited video_chat_scheduled video_chat_started write_access_allowed
    """,
    Part.METADATA: """
        author_signature business_connection_id chat date direct_messages_topic edit_date effect_id
        ephemeral_message_id external_reply from guest_query_id has_media_spoiler has_protected_content
        is_paid_post is_topic_message link_preview_options media_group_id message_id message_thread_id
        paid_star_count receiver_user reply_markup reply_to_checklist_task_id reply_to_message
        reply_to_poll_option_id reply_to_story sender_boost_count sender_chat sender_tag
        show_caption_above_media suggested_post_info
    """,
}
FIELDS = {name: part for part, names in _FIELDS.items() for name in names.split()}

# Entities whose text says all that they mean. The others are in `words.py`.
PLAIN_ENTITIES = frozenset({
    "bank_card_number", "bold", "bot_command", "cashtag", "code", "custom_emoji", "date_time", "email",
    "hashtag", "italic", "mention", "phone_number", "pre", "spoiler", "text_mention", "underline", "url",
})  # fmt: skip
